#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proxy/config/outbox_options.hpp"
#include "proxy/net/address.hpp"
#include "proxy/net/tls_options.hpp"
#include "routing/policy.hpp"

namespace tidemark {

enum class Protocol : std::uint8_t { mysql, postgres };
enum class Scope : std::uint8_t { everyone, connection };

inline constexpr std::uint16_t http_port = 9480;

struct User {
  std::string name;
  std::string password;  // never empty
  bool read_source = false;
};

struct Config {
  Protocol protocol = Protocol::postgres;
  net::Address source;
  std::string database;  // from the `source` URL; probes connect to it
  std::vector<net::Address> replicas;
  std::vector<net::Address> listen;
  std::optional<net::Address> http = net::Address{"127.0.0.1", http_port};
  unsigned threads = 1;

  std::vector<User> users;  // the first is the one in `source`
  User probe_user;          // that one too, unless `probes` names another

  struct Reads {
    Scope scope = Scope::everyone;
    routing::Policy policy;
    bool split_transactions = true;
    bool offload = true;
  } reads;

  struct Redis {
    net::Address address;
    std::string user;
    std::string password;
    unsigned database = 0;
  };

  struct Sessions {
    enum class Store : std::uint8_t { none, memory, redis } store = Store::none;
    Redis redis;
    std::size_t max_names = 1'000'000;
    std::chrono::microseconds ttl = std::chrono::hours(1);  // in Redis
  } sessions;

  struct Routing {
    std::vector<std::string> source_tables{"*outbox*"};
    std::vector<std::string> source_applications{"pg_dump", "pg_dumpall", "mysqldump", "mariadb-dump"};
    std::vector<std::string> replica_functions;
  } routing;

  struct Tls {
    net::ListenTls clients;
    net::ConnectTls servers;
  } tls;

  struct Pool {
    bool lend_source = false;           // `mode: transaction`
    unsigned source_connections = 64;   // per thread, when they are lent
    unsigned replica_connections = 64;  // per Replica and thread
    std::chrono::microseconds idle_time = std::chrono::seconds(60);
  } pool;

  struct Limits {
    unsigned clients = 20'000;
    unsigned waiting_reads = 20'000;
    std::chrono::microseconds login_time = std::chrono::seconds(10);
    std::size_t statement_size = std::size_t{1} << 30;
    unsigned prepared_statements = 16'384;  // per client
  } limits;

  OutboxOptions outbox;

  enum class LogLevel : std::uint8_t { debug, info, warning, error } log_level = LogLevel::info;
  bool log_json = false;

  std::chrono::microseconds shutdown_delay{0};  // still serving, with /readyz failing
  std::chrono::microseconds shutdown_timeout = std::chrono::seconds(25);

  std::vector<std::string> secret_files;  // every password, certificate and key file that was read
};

}  // namespace tidemark
