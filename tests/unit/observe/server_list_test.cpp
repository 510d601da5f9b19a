#include "proxy/runtime/server_list.hpp"

#include <doctest/doctest.h>

namespace tidemark {
namespace {

std::vector<std::string> in_use(const ServerList& list) {
  std::vector<std::string> names;
  for (const ServerSlot& slot : list.slots()) names.push_back(slot.in_use ? slot.name : "-");
  return names;
}

using Names = std::vector<std::string>;

}  // namespace

TEST_CASE("a Replica's name with several addresses is as many Replicas, each of which keeps its index") {
  Config config;
  config.source = {"db", 5432};
  const net::Address name{"replicas", 5432};
  config.replicas = {name};
  const routing::Time start{};
  ServerList list;

  list.resolved(name, {{"::1", 5432}, {"127.0.0.1", 5432}});
  list.update(config, start);
  CHECK(in_use(list) == Names{"db:5432", "replicas:5432"});

  list.resolved(name, {{"127.0.0.2", 5432}, {"127.0.0.1", 5432}});
  CHECK(list.update(config, start));
  CHECK(in_use(list) == Names{"db:5432", "-", "127.0.0.1:5432", "127.0.0.2:5432"});
  CHECK(list.slots()[2].certificate_host == "replicas");

  list.resolved(name, {});
  CHECK_FALSE(list.update(config, start));

  list.resolved(name, {{"127.0.0.2", 5432}, {"127.0.0.3", 5432}});
  list.update(config, start + ServerList::listed_after_leaving);
  CHECK(in_use(list) == Names{"db:5432", "127.0.0.3:5432", "-", "127.0.0.2:5432"});
  CHECK(list.slots()[2].listed);
}

}  // namespace tidemark
