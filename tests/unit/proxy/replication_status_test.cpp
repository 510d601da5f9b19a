#include "proxy/mysql/replication_status.hpp"

#include <doctest/doctest.h>

namespace tidemark::mysql {
namespace {

// Two channels, of which the second has the value.
ReplicationStatus status_with(const std::string& column, const std::string& value) {
  QueryResult result;
  result.rows = {{"0"}, {"Yes", ""}, {"No", value}};
  result.headings = {{{"@@global.read_only"}, 0, 1}, {{"Replica_SQL_Running", column}, 1, 3}};
  return ReplicationStatus(result);
}

}  // namespace

TEST_CASE("every kind of filter counts, on any channel") {
  for (const std::string column :
       {"Replicate_Do_DB", "Replicate_Ignore_DB", "Replicate_Wild_Do_Table", "Replicate_Wild_Ignore_Table",
        "Replicate_Rewrite_DB", "Replicate_Ignore_Server_Ids", "Replicate_Do_Domain_Ids"}) {
    CHECK(status_with(column, "7").filter == column);
    CHECK(status_with(column, "").filter.empty());
  }
  CHECK(status_with("Last_Error", "7").filter.empty());
  CHECK(status_with("Last_Error", "7").applies);
  CHECK(status_with("Binlog_Do_DB", "shop").logs_selectively);
}

TEST_CASE("ignoring the servers' own schemas is no filter") {
  CHECK(status_with("Replicate_Ignore_Table", "mysql.plugin,innodb_memcache.cache_policies").filter.empty());
  CHECK_FALSE(status_with("Replicate_Ignore_Table", "mysql.plugin,shop.orders").filter.empty());
  CHECK_FALSE(status_with("Replicate_Do_DB", "mysql").filter.empty());
}

}  // namespace tidemark::mysql
