#include "proxy/server/errand.hpp"

#include "proxy/observe/log.hpp"
#include "proxy/runtime/worker.hpp"

namespace tidemark {
namespace {

constexpr Duration errand_limit = std::chrono::seconds(5);

class Errand final : public Link::Observer {
 public:
  Errand(Worker& worker, std::function<void(Link&)> task, std::function<void()> done)
      : worker_(worker), task_(std::move(task)), done_(std::move(done)), timer_(worker.loop, [this] { on_idle(); }) {}

  void start(Link::Pointer link) {
    link_ = std::move(link);
    timer_.set(net::Clock::now() + errand_limit);
    link_->connect();
  }

 private:
  void on_logged_in() override { std::exchange(task_, nullptr)(*link_); }

  void on_lost(const SqlError& why) override {
    if (task_) log::warning("a statement could not be cancelled: {}", why.message);
    on_idle();
  }

  void on_idle() override {
    timer_.cancel();
    link_.reset();
    if (done_) done_();
    worker_.dismiss(this);
  }

  Worker& worker_;
  std::function<void(Link&)> task_;
  std::function<void()> done_;
  net::Timer timer_;
  Link::Pointer link_;
};

}  // namespace

void run_errand(Worker& worker, const std::function<Link::Pointer(Link::Observer&)>& make,
                std::function<void(Link&)> task, std::function<void()> done) {
  const auto errand = std::make_shared<Errand>(worker, std::move(task), std::move(done));
  worker.keep(errand);
  errand->start(make(*errand));
}

}  // namespace tidemark
