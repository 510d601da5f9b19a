#include "tests/support/proxy.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <sstream>
#include <stdexcept>

namespace tidemark::test {
namespace {

Login at_port(Login login, int port) {
  login.port = port;
  return login;
}

int listed_port(Server server, const std::map<Server, int>& through, const Cluster& servers) {
  return through.contains(server) ? through.at(server) : servers.port(server);
}

std::string write_config(const ProxyOptions& options, const Cluster& servers, int port, int http_port) {
  std::string addresses;
  for (const Server replica : options.replicas) {
    addresses += fmt::format("\"127.0.0.1:{}\", ", listed_port(replica, options.through, servers));
  }
  const Login source = at_port(servers.login(), listed_port(Server::source, options.through, servers));
  std::string path = fmt::format("{}/proxy-{}.yaml", servers.folder(), port);
  write_file(path, fmt::format("source: {}\nreplicas: [{}]\nlisten: 127.0.0.1:{}\nhttp: 127.0.0.1:{}\n{}\n",
                               options.source.value_or(source).url(options.source_host), addresses, port, http_port,
                               options.yaml));
  return path;
}

}  // namespace

Proxy::Proxy(const ProxyOptions& options, Cluster& servers)
    : cluster_(servers),
      through_(options.through),
      login_(at_port(options.source.value_or(servers.login()), servers.spare_port())),
      http_port_(servers.spare_port()),
      config_path_(write_config(options, servers, login_.port, http_port_)) {
  restart();
  constexpr int http_ok = 200;
  const bool settled = eventually([this] { return !process_->running() || get("/readyz").status == http_ok; });
  if (!settled || !process_->running()) throw std::runtime_error("the proxy did not get ready:\n" + log());
  if (!options.wait_for_replicas) return;
  for (const Server replica : options.replicas) wait_serving(replica);
}

void Proxy::restart() { process_.emplace(Command{tidemark_binary(), "run", "--config", config_path_}); }

Proxy::~Proxy() {
  try {
    const bool was_running = process_->running();
    process_->signal(SIGTERM);
    const int code = process_->wait().code;
    const std::string text = log();
    if (!environment("TIDEMARK_TEST_LOG").empty()) fmt::print("{}", text);
    INFO(text);
    if (was_running || expect_running_) {
      CHECK(was_running);
      CHECK(code == 0);
    }
    CHECK_FALSE(contains(text, "Sanitizer"));
    CHECK_FALSE(contains(text, "runtime error:"));
  } catch (const std::exception& error) {
    FAIL_CHECK(std::string(error.what()));
  }
}

double Proxy::metric(const std::string& name, const Labels& labels) const {
  const HttpReply reply = get("/metrics");
  if (reply.status == 0) throw std::runtime_error("/metrics did not answer:\n" + log());
  std::istringstream lines(reply.body);
  double sum = 0;
  for (std::string line; std::getline(lines, line);) {
    const auto has_label = [&](const auto& label) {
      return contains(line, fmt::format("{}=\"{}\"", label.first, label.second));
    };
    if (line.substr(0, line.find_first_of("{ ")) == name && std::ranges::all_of(labels, has_label)) {
      sum += std::stod(line.substr(line.rfind(' ')));
    }
  }
  return sum;
}

void Proxy::wait_serving(Server replica, bool serving) const {
  const std::string address = fmt::format("127.0.0.1:{}", listed_port(replica, through_, cluster_));
  if (!eventually([&] { return (metric("tidemark_replica_serving", {{"server", address}}) == 1) == serving; })) {
    throw std::runtime_error(fmt::format("{} did not {} serving:\n{}", address, serving ? "start" : "stop", log()));
  }
}

long Proxy::memory_kib(std::string_view field) const {
  const std::string status = read_file(fmt::format("/proc/{}/status", process_->pid()));
  return std::stol(status.substr(status.find(field) + field.size()));
}

}  // namespace tidemark::test
