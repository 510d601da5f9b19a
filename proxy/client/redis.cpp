#include "proxy/client/redis.hpp"

#include <hiredis/hiredis.h>

#include <utility>

#include "proxy/observe/log.hpp"

namespace tidemark {
namespace {

constexpr std::chrono::milliseconds reconnect_interval{250};

Redis::Strings strings_of(const redisReply& reply) {
  Redis::Strings strings;
  if (reply.str != nullptr) strings.emplace_back(reply.str, reply.len);
  for (std::size_t index = 0; index < reply.elements; ++index) {
    const redisReply& element = *reply.element[index];
    if (element.str != nullptr) strings.emplace_back(element.str, element.len);
  }
  return strings;
}

}  // namespace

Redis::Redis(net::Loop& loop, Config::Redis options)
    : loop_(loop),
      options_(std::move(options)),
      reader_(nullptr, redisReaderFree),
      timer_(loop, [this] { on_timer(); }) {
  on_timer();
}

Redis::~Redis() = default;

void Redis::on_timer() {
  const auto now = net::Clock::now();
  if (!stream_) {
    stream_ = std::make_unique<net::Stream>(loop_, static_cast<net::Stream::Handler&>(*this));
    reader_.reset(redisReaderCreate());
    connecting_since_ = now;
    stream_->connect(options_.address);
  }
  if (!run_id_.empty() && pending_.empty()) return;
  const auto limit = (run_id_.empty() ? connecting_since_ : pending_.front().sent) + answer_limit;
  if (now >= limit) return on_closed("it does not answer");
  timer_.set(limit);
}

void Redis::on_connected() {
  const auto ignore = [](const std::optional<Strings>&) {};
  if (!options_.user.empty()) {
    command({"AUTH", options_.user, options_.password}, ignore);
  } else if (!options_.password.empty()) {
    command({"AUTH", options_.password}, ignore);
  }
  if (options_.database != 0) command({"SELECT", std::to_string(options_.database)}, ignore);
  command({"INFO", "server"}, [this](std::optional<Strings> info) {
    if (!info) return;
    constexpr std::string_view field = "\nrun_id:";
    const std::size_t at = info->empty() ? std::string::npos : info->front().find(field);
    if (at == std::string::npos) return on_closed("its INFO has no run_id");
    constexpr std::size_t enough_digits = 16;
    run_id_ = info->front().substr(at + field.size(), enough_digits);
    last_failure_.clear();
    log::info("Redis at {} is up", options_.address.text());
  });
}

void Redis::command(const std::vector<std::string_view>& words, Callback callback) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), starts.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  stream_->output().append(formatted, static_cast<std::size_t>(size));
  redisFreeCommand(formatted);
  stream_->flush_soon();
  pending_.push_back({std::move(callback), net::Clock::now()});
  timer_.set_by(pending_.back().sent + answer_limit);
}

void Redis::on_input() {
  const std::string_view in = stream_->input();
  redisReaderFeed(reader_.get(), in.data(), in.size());
  stream_->consume(in.size());
  while (stream_) {
    void* parsed = nullptr;
    if (redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) return on_closed("its reply is malformed");
    if (parsed == nullptr) return;
    const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(parsed), freeReplyObject);
    if (reply->type == REDIS_REPLY_ERROR) return on_closed({reply->str, reply->len});
    if (pending_.empty()) return on_closed("it sent a reply that was not asked for");
    const Callback callback = std::move(pending_.front().callback);
    pending_.pop_front();
    callback(strings_of(*reply));
  }
}

void Redis::on_closed(std::string_view why) {
  if (last_failure_ != why)
    log::warning("names count as everyone while Redis at {} is down: {}", options_.address.text(), why);
  last_failure_ = why;
  run_id_.clear();
  stream_.reset();
  timer_.set(net::Clock::now() + reconnect_interval);
  for (Pending& failed : std::exchange(pending_, {})) failed.callback(std::nullopt);
}

}  // namespace tidemark
