#include "proxy/config/load.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <regex>
#include <set>
#include <sstream>

#include "proxy/config/keys.hpp"
#include "tests/unit/config/folder.hpp"

namespace tidemark::test {
namespace {

using Mode = net::ConnectTls::Mode;

const std::string source = "source: postgres://app:hunter2@db1:5433/shop\n";

std::string joined(const std::vector<net::Address>& addresses) {
  std::string text;
  for (const net::Address& address : addresses) text.append(text.empty() ? "" : " ").append(address.text());
  return text;
}

struct Loader : ConfigFolder {
  Config load(const std::string& yaml, const std::vector<Override>& flags = {}) const {
    return load_config(write("t.yaml", yaml), flags);
  }

  void check_refused(const std::string& yaml, const std::string& expected) const {
    std::string message = "accepted";
    try {
      load(yaml);
    } catch (const ConfigError& error) {
      message = error.what();
    }
    INFO(yaml, "\n", message);
    CHECK(contains(message, expected));
    CHECK_FALSE(contains(message, "hunter2"));
  }
};

TEST_CASE_FIXTURE(Loader, "`source` alone is enough") {
  const Config config = load(source);
  CHECK(joined(config.listen) == "127.0.0.1:6432");
  CHECK(config.http == net::Address{"127.0.0.1", 9480});
  CHECK(config.users.size() == 1);
  CHECK(config.probe_user.name == "app");
  CHECK(config.probe_user.password == "hunter2");
  CHECK(config.sessions.store == Config::Sessions::Store::none);
  CHECK(joined(load("source: mariadb://app:x@db1").listen) == "127.0.0.1:6033");
}

TEST_CASE_FIXTURE(Loader, "each key reaches its field") {
  write("secrets/migrations", "\xef\xbb\xbf two words\r\n");
  for (const char* name : {"a.crt", "a.key", "a.ca", "b.crt", "b.key", "b.ca"}) write(name, "");
  const Config config = load(source + R"(
replicas: [db2, db3:5555, "::1", "[::2]:7", /run/pg]
listen: [7000, ":7001", ./run]
http: off
threads: 4
log: {level: WARNING}
users:
  - {name: migrations, password_file: secrets/migrations, read: Source}
  - {name: app, read: source}
probes: {user: watcher, password: 007}
reads: {scope: Connection, wait: 1ms, on_timeout: FAIL, rejoin: 2ms, deadline: 3s, max_lag: 4s, transactions: whole,
        offload: No}
sessions: {store: "redis://cache", max_names: 5, ttl: 6m}
routing: {source_tables: [], source_applications: backup, replica_functions: [f, s.g]}
tls:
  clients: {cert_file: a.crt, key_file: a.key, ca_file: a.ca}
  servers: {mode: VERIFY_IDENTITY, cert_file: b.crt, key_file: b.key, ca_file: b.ca}
pool: {replica_connections: 7, idle_time: 8s}
limits: {clients: 9, login_time: 1.5s, statement_size: 64MiB, prepared_statements: 11}
)");
  CHECK(joined(config.replicas) == "db2:5433 db3:5555 [::1]:5433 [::2]:7 /run/pg/.s.PGSQL.5433");
  CHECK(joined(config.listen) == "127.0.0.1:7000 0.0.0.0:7001 " + path("run/.s.PGSQL.6432"));
  CHECK_FALSE(config.http.has_value());
  CHECK(config.threads == 4);
  CHECK(config.log_level == Config::LogLevel::warning);
  REQUIRE(config.users.size() == 2);
  CHECK(config.users[0].password == "hunter2");
  CHECK(config.users[0].read_source);
  CHECK(config.users[1].password == " two words");
  CHECK(config.probe_user.password == "007");
  CHECK(config.reads.scope == Scope::connection);
  CHECK(config.reads.policy.wait == 1ms);
  CHECK(config.reads.policy.on_timeout == routing::OnTimeout::fail);
  CHECK(config.reads.policy.rejoin == 2ms);
  CHECK(config.reads.policy.deadline == 3s);
  CHECK(config.reads.policy.max_lag == 4s);
  CHECK_FALSE(config.reads.split_transactions);
  CHECK_FALSE(config.reads.offload);
  CHECK(config.sessions.store == Config::Sessions::Store::redis);
  CHECK(config.sessions.redis.address.text() == "cache:6379");
  CHECK(config.sessions.max_names == 5);
  CHECK(config.sessions.ttl == 6min);
  CHECK(config.routing.source_tables.empty());
  CHECK(config.routing.source_applications == std::vector<std::string>{"backup"});
  CHECK(config.routing.replica_functions == std::vector<std::string>{"f", "s.g"});
  CHECK(config.tls.clients.cert_file == path("a.crt"));
  CHECK(config.tls.clients.key_file == path("a.key"));
  CHECK(config.tls.clients.ca_file == path("a.ca"));
  CHECK(config.tls.clients.required);
  CHECK(config.tls.servers.mode == Mode::verify_full);
  CHECK(config.tls.servers.cert_file == path("b.crt"));
  CHECK(config.tls.servers.key_file == path("b.key"));
  CHECK(config.tls.servers.ca_file == path("b.ca"));
  CHECK(config.pool.replica_connections == 7);
  CHECK(config.pool.idle_time == 8s);
  CHECK(config.limits.clients == 9);
  CHECK(config.limits.login_time == 1500ms);
  CHECK(config.limits.statement_size == 64 << 20);
  CHECK(config.limits.prepared_statements == 11);
}

TEST_CASE_FIXTURE(Loader, "a file is read as editors save it and people type it") {
  setenv("TEST_REPLICAS", "db2, db3", 1);
  for (const std::string& yaml : {
           std::string("\xef\xbb\xbfsource: postgresql://a:p#@w@db1:5433\r\nreplicas:\r\n  - db2\r\n  - db3\r\n"),
           std::string("# Shop\rsource: postgres://a:b@db1:5433\rreplicas: [db2, db3]\r"),
           "---\n" + source + "replicas: db2, db3  # both\nreads:\n  # wait: 1s\n---\n",
           source + "replicas: ${TEST_REPLICAS}\nrouting:\n  source_tables:\n  # - jobs\nreads.wait: 50ms",
       }) {
    INFO(yaml);
    const Config config = load(yaml);
    CHECK(joined(config.replicas) == "db2:5433 db3:5433");
    CHECK(config.routing.source_tables == Config::Routing{}.source_tables);
  }
}

TEST_CASE_FIXTURE(Loader, "an entry of `users` can give the password of the Source's user, and of the probes'") {
  write("password", "from a file\n");
  const Config config = load(
      "source: mysql://app@db1\nprobes: {user: ops}\n"
      "users: [{name: ops, password: x}, {name: app, password_file: password}]");
  CHECK(config.users.front().password == "from a file");
  CHECK(config.probe_user.password == "x");
}

TEST_CASE_FIXTURE(Loader, "flags win over the file") {
  const Config config = load("source: postgres://a:b@db1?sslmode=require\nreplicas: [db2]\nthreads: ${TEST_UNSET}",
                             {{"--replica", "replicas", "db4"},
                              {"--replica", "replicas", "db5"},
                              {"--threads", "threads", "3"},
                              {"--set", "tls.servers.mode", "disable"}});
  CHECK(joined(config.replicas) == "db4:5432 db5:5432");
  CHECK(config.threads == 3);
  CHECK(config.tls.servers.mode == Mode::disable);
}

// Sets a variable until it goes out of scope.
struct Variable {
  Variable(const char* key, const char* value) : name(key) { setenv(name, value, 1); }
  ~Variable() { unsetenv(name); }
  const char* name;
};

TEST_CASE_FIXTURE(Loader, "variables win over the file, and lose to flags") {
  const std::string yaml = source + "threads: 2\nreplicas: [db2]\nreads.scope: connection";
  const Variable threads("TIDEMARK_THREADS", "3");
  const Variable replicas("TIDEMARK_REPLICAS", "db3, db4:5434");
  const Variable empty("TIDEMARK_READS_SCOPE", "");
  CHECK(load(yaml).threads == 3);
  CHECK(joined(load(yaml).replicas) == "db3:5433 db4:5434");
  CHECK(load(yaml).reads.scope == Scope::connection);
  CHECK(joined(load(yaml, {{"--replica", "replicas", "db5"}}).replicas) == "db5:5433");
  const Variable bad("TIDEMARK_SHUTDOWN_DELAY", "soon");
  check_refused(yaml, "TIDEMARK_SHUTDOWN_DELAY: shutdown.delay 'soon': expected a time");
}

TEST_CASE("variables alone are enough, beside those that Kubernetes sets for Services") {
  const Variable url("TIDEMARK_SOURCE", "mysql://app@db1/shop");
  const Variable password("TIDEMARK_PASSWORD", "a${b}$${c}");
  const Variable link("TIDEMARK_PORT", "tcp://10.0.0.1:6432");
  CHECK(load_config("").users.front().password == "a${b}$${c}");
  for (const config::Key& key : config::keys()) {
    const std::string variable = config::variable_of(key);
    CHECK_FALSE((variable.ends_with("_PORT") || variable.ends_with("_SERVICE_HOST")));
  }
}

TEST_CASE_FIXTURE(Loader, "each secret file is listed once, so that changes can be noticed") {
  const std::vector files{write("password", "hunter2\n"), write("ca.pem", "")};
  const Config config = load(
      "source: postgres://app@db1/shop\npassword_file: password\nusers: [{name: jobs, password_file: ./password}]\n"
      "tls.servers.ca_file: ca.pem");
  CHECK(config.users.front().password == "hunter2");
  CHECK(config.secret_files == files);
  check_refused(source + "password_file: password", ":2: password_file: `source` has a password too");
}

TEST_CASE_FIXTURE(Loader, "what was pasted in from a web page is named") {
  check_refused(source + "reads:\n  wait:\u00a01s", "line 3 has a no-break space");
  check_refused("```yaml\n" + source + "```", "line 1 has a Markdown fence");
}

TEST_CASE_FIXTURE(Loader, "Kafka's properties may be dotted or nested, and a flag replaces only its own") {
  const std::string yaml =
      source + "outbox:\n  kafka:\n    bootstrap.servers: a:9092,b:9092\n    sasl: {username: App}\n";
  using Properties = std::map<std::string, std::string>;
  CHECK(load(yaml, {{"--set", "outbox.kafka.sasl.username", "Other"}}).outbox.kafka ==
        Properties{{"bootstrap.servers", "a:9092,b:9092"}, {"sasl.username", "Other"}});
  check_refused(yaml + "    sasl.username: hunter2", ":6: `outbox.kafka.sasl.username` is given twice");
  check_refused(source + "outbox.kafka: &loop {a: *loop}", "nested too deeply");
}

TEST_CASE_FIXTURE(Loader, "deploy/tidemark.example.yaml loads, also with every setting in it switched on") {
  std::string example = read_file(source_path("deploy/tidemark.example.yaml"));
  for (const char* file : {"password", "migrations-password", "ca.crt", "tls.crt", "tls.key"}) write(file, "x");
  CHECK(load(example).replicas.size() == 2);
  // A setting is commented out with no space before its indentation; prose has one space.
  example = std::regex_replace(example, std::regex("\n#(?! [^ ])"), "\n");
  CHECK(load(example).users.size() == 2);
}

TEST_CASE_FIXTURE(Loader, "default waits shrink to a short deadline") {
  const routing::Policy policy = load(source + "reads: {deadline: 100ms}").reads.policy;
  CHECK(policy.wait == 50ms);
  CHECK(policy.rejoin == 100ms);
}

TEST_CASE_FIXTURE(Loader, "a CA that is named is checked") {
  write("ca.pem", "");
  const net::ConnectTls named = load("source: mysql://a:b@db1?ssl-ca=ca.pem").tls.servers;
  CHECK(named.mode == Mode::verify_ca);
  CHECK(named.ca_file == path("ca.pem"));
  const net::ConnectTls system = load("source: postgres://a:b@db1?sslrootcert=system").tls.servers;
  CHECK(system.mode == Mode::verify_full);
  CHECK(system.ca_file.empty());
}

TEST_CASE_FIXTURE(Loader, "a mistake is refused with its line and cause, and no password") {
  write("empty", "\n");
  write("lines", "hunter2\nhunter2\n");
  for (const auto& [yaml, expected] : std::initializer_list<std::pair<std::string, std::string>>{
           {"replica: db2", "t.yaml:2: unknown key `replica`; did you mean `replicas`?"},
           {"reads:\n  on-timeout: fail", "t.yaml:3: unknown key `reads.on-timeout`; did you mean `reads.on_timeout`?"},
           {"reads:\nwait: 1s", "t.yaml:3: unknown key `wait`; did you mean `reads.wait`?"},
           {"session: {store: memory}", "did you mean `sessions`?"},
           {"threads: 1\nthreads: 2", "t.yaml:3: `threads` is given twice"},
           {"reads: {wait: 1s}\nreads.wait: 2s", "t.yaml:3: `reads.wait` is given twice"},
           {"reads: fast", "t.yaml:2: expected keys with values, such as `scope: ...`"},
           {"reads: &a {wait: *a}", "t.yaml:2: reads.wait: expected a single value"},
           {"reads:\n  wait: 50", "t.yaml:3: reads.wait '50': expected a time"},
           {"reads: {scope: all}", "expected one of everyone, connection"},
           {"reads: {wait: 11s}", "t.yaml:2: reads.wait: it is longer than reads.deadline"},
           {"threads: ${TEST_UNSET}", "the environment variable TEST_UNSET is not set"},
           {"threads: ${TEST_UNSET:-1}", "with no default"},
           {"replicas:\n- db2\n- DB2:5433", "t.yaml:4: replicas 'DB2:5433': this server is listed twice"},
           {"replicas: db1", "already listed as `source`"},
           {"replicas: db2 db3", "expected one host"},
           {"replicas: db2:65536", "a port is a number from 1 to 65535"},
           {"replicas: postgres://app:hunter2@db2", "not a URL"},
           {"replicas: /" + std::string(100, 'x'), "the path of a socket has at most"},
           {"listen: []", "t.yaml:2: listen: it names no address"},
           {"listen: 9480", "`listen` and `http` have the same address"},
           {"listen: db1:5433", "connect to itself"},
           {"users: [{name: ops}]", "t.yaml:2: users: ops needs a password"},
           {"users: [{password: hunter2}]", "has no name"},
           {"users: [{name: ops, password: ''}]", "it is empty"},
           {"users: [{name: ops, password_file: empty}]", "it is empty"},
           {"users: [{name: ops, password_file: lines}]", "on one line"},
           {"users: [{name: ops, password_file: missing}]", "missing: No such file"},
           {"users: [{name: ops, password_file: .}]", "Is a directory"},
           {"users: [{name: ops, password: hunter2, password_file: empty}]", "not both"},
           {"users: [{name: app, password: other}]", "app has another password"},
           {"users: [{name: ops, password: a}, {name: ops, password: b}]", "ops is listed twice"},
           {"users: [{name: ops, password: a,hunter2}]", "single quotes"},
           {"users: [{name: ops, password:hunter2}]", "t.yaml:2: "},
           {"users: ['ops:hunter2']", "such as `name: ...`"},
           {"probes:\n  password: *hunter2", "t.yaml:3: not valid YAML"},
           {"probes:\n  password: !hunter2 x", "single quotes"},
           {"probes:\n  password: #hunter2", "t.yaml:3: probes.password: it has no value"},
           {"probes: {password: hunter2}", "it needs probes.user"},
           {"probes: {user: ops}", "it needs probes.password"},
           {"sessions: {store: 'redis://hunter2@cache'}", "follows a colon"},
           {"sessions: {store: 'rediss://:hunter2@cache'}", "TLS to Redis is not supported"},
           {"sessions: {store: disk}", "expected memory, none or redis://"},
           {"routing: {source_tables: '%outbox%'}", "* and ? are wildcards"},
           {"tls: {clients: {required: true}}", "it needs tls.clients.cert_file"},
           {"tls: {servers: {key_file: empty}}", "both a certificate and its key"},
           {"---\nthreads: 2", "t.yaml:3: this starts a second YAML document"},
           {"x: " + std::string(10'000, '['), "not valid YAML"}}) {
    check_refused(source + yaml, expected);
  }
}

TEST_CASE_FIXTURE(Loader, "a bad `source` is refused, and no password shown") {
  check_refused("", "`source` is missing");
  check_refused(",", "`source` is missing");
  check_refused("source:postgres://app:hunter2@db1", "t.yaml:1: expected keys with values");
  check_refused("source: app:hunter2@db1", "t.yaml:1: source: expected a URL");
  check_refused("source: postgres://app:hunter2/shop", "a port is a number");
  check_refused("source: postgres://app:hunter2@/shop", "names no host");
  check_refused("source: postgres://app:hunter2@db1,db2/shop", "expected one host");
  check_refused("source: postgres://app:hunter2%00@db1", "%00");
  check_refused("source: postgres://app:hunter2@db1?ssl=true", "a parameter other than");
  check_refused("source: postgres://app:hunter2@db1?sslmode=on", "sslmode: expected one of");
  check_refused("source: postgres://db1", "names no user");
  check_refused("source: postgres://app@db1", "needs a password");
  check_refused("source: postgres://a:b@db1?sslmode=verify-full\ntls.servers.mode: prefer", "URL says otherwise");
}

TEST_CASE_FIXTURE(Loader, "the number of Replicas is bounded") {
  std::string yaml = source + "replicas:\n";
  for (std::size_t index = 0; index < config::max_replicas; ++index) yaml += fmt::format("- r{}\n", index);
  CHECK(load(yaml).replicas.size() == 32);
  check_refused(yaml + "- one-more", "at most 32 Replicas");
}

TEST_CASE_FIXTURE(Loader, "docs/configuration.md lists every key and no other, and its example loads") {
  const std::string page = read_file(source_path("docs/configuration.md"));
  std::set<std::string> documented;
  std::istringstream lines(page);
  bool in_table = false;
  for (std::string line; std::getline(lines, line);) {
    in_table = line.starts_with("| Key |") || (in_table && line.starts_with('|'));
    if (in_table && line.starts_with("| `")) documented.insert(line.substr(3, line.find('`', 3) - 3));
  }
  std::set<std::string> declared;
  for (const config::Key& key : config::keys()) {
    if (!key.name.starts_with("outbox.")) declared.emplace(key.name);  // those have a page of their own
  }
  CHECK(fmt::format("{}", fmt::join(documented, " ")) == fmt::format("{}", fmt::join(declared, " ")));

  constexpr std::string_view fence = "```yaml\n";
  const std::string example = page.substr(page.find(fence) + fence.size());
  setenv("DB_PASSWORD", "x", 1);
  write("secrets/migrations", "y");
  CHECK(load(example.substr(0, example.find("```"))).users.size() == 2);
}

}  // namespace
}  // namespace tidemark::test
