#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/cluster.hpp"
#include "tests/support/http.hpp"

namespace tidemark::test {

using Labels = std::map<std::string, std::string>;

struct ProxyOptions {
  std::string yaml = {};             // any keys but source, replicas, listen and http
  std::optional<Login> source = {};  // by default, the cluster's Source as `app`
  std::vector<Server> replicas = {Server::replica1, Server::replica2};
  bool wait_for_replicas = true;          // until they all serve; /readyz is always awaited
  std::map<Server, int> through = {};     // ports of forwarders, listed in place of these servers
  std::string source_host = "127.0.0.1";  // or a name for it
};

// A running `tidemark run` in front of a cluster. When it goes out of scope, the test fails unless SIGTERM ends it with
// status 0 and its log has no sanitizer report. Close clients first. TIDEMARK_TEST_LOG=1 prints each log.
class Proxy {
 public:
  explicit Proxy(const std::string& yaml = "") : Proxy(ProxyOptions{.yaml = yaml}) {}
  explicit Proxy(const ProxyOptions& options, Cluster& servers = cluster());
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  int port() const { return login_.port; }
  int http_port() const { return http_port_; }
  const std::string& config_path() const { return config_path_; }
  const Login& login() const { return login_; }
  Connection connect() const { return Connection(login_); }

  HttpReply get(const std::string& path) const { return http_get(http_port_, path); }
  // The sum of the samples of `name`, with its `tidemark_`, that have all these labels.
  double metric(const std::string& name, const Labels& labels = {}) const;
  long statements(const Labels& labels) const { return static_cast<long>(metric("tidemark_statements_total", labels)); }
  void wait_serving(Server replica, bool serving = true) const;

  // Kills the process and starts another on the same ports, without waiting for it to get ready.
  void restart();

  std::string log() const { return process_->out() + process_->err(); }
  int pid() const { return process_->pid(); }
  long resident_kib() const { return memory_kib("VmRSS:"); }
  long peak_kib() const { return memory_kib("VmHWM:"); }
  // A test that ends the process through this judges its exit status itself.
  Process& process() {
    expect_running_ = false;
    return *process_;
  }

 private:
  long memory_kib(std::string_view field) const;

  Cluster& cluster_;
  std::map<Server, int> through_;
  Login login_;
  int http_port_;
  std::string config_path_;
  std::optional<Process> process_;
  bool expect_running_ = true;
};

}  // namespace tidemark::test
