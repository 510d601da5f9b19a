# shellcheck shell=bash disable=SC2154,SC2034
# The MySQL and MariaDB half of cluster.sh, whose variables it shares.

readonly crash_signal=KILL
readonly semi_sync_timeout_ms=3600000

# MySQL no longer knows the words for the two roles that MariaDB's variables still use.
if [[ $DIALECT == mysql ]]; then
  daemon=$BIN/mysqld client=$BIN/mysql source_word=source replica_word=replica
  change_source='CHANGE REPLICATION SOURCE TO'
  # By default a Replica gives its Source up after ten attempts, which here is ten seconds.
  follow_by_gtid='SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1, SOURCE_RETRY_COUNT = 86400'
else
  daemon=$BIN/mariadbd client=mariadb source_word=master replica_word=slave
  change_source='CHANGE MASTER TO' follow_by_gtid='MASTER_USE_GTID = slave_pos'
fi

# Root has no password, and can only log in through the socket in the server's private folder.
sql() { "$client" --no-defaults --batch --skip-column-names --socket="$folder/$1/socket" --user=root <<<"$2"; }

server_command() {
  command=("$daemon" --defaults-file="$folder/my.cnf" --datadir="$folder/$1/data" --socket="$folder/$1/socket"
    --tmpdir="$folder/$1" --port="$(port_of "$1")" --server-id="$(port_of "$1")")
  [[ $(role_of "$1") == source ]] || command+=(--read-only)
  [[ $(role_of "$1") == source || $DIALECT == mariadb ]] || command+=(--super-read-only)
}

# Every commit is still written to the kernel, so killing a server loses nothing.
common_settings() {
  cat <<SETTINGS
[mysqld]
bind-address = 127.0.0.1
skip-name-resolve
max-connections = 400
max-allowed-packet = 128M
character-set-server = utf8mb4
log-bin = binlog
relay-log = relay
log-bin-trust-function-creators
sync-binlog = 0
innodb-flush-log-at-trx-commit = 2
innodb-doublewrite = OFF
innodb-use-native-aio = OFF
innodb-buffer-pool-size = 128M
ssl-ca = $TLS_CA
ssl-cert = $TLS_CERT
ssl-key = $TLS_KEY
rpl-semi-sync-$source_word-timeout = $semi_sync_timeout_ms
rpl-semi-sync-$source_word-wait-point = AFTER_SYNC
SETTINGS
}

initialize_mysql() {
  cat >>my.cnf <<SETTINGS
gtid-mode = ON
enforce-gtid-consistency = ON
mysqlx = OFF
loose-mysql-native-password = ON
innodb-redo-log-capacity = 32M
innodb-flush-method = nosync
relay-log-recovery = ON
plugin-load-add = semisync_source.so;semisync_replica.so
SETTINGS
  "${as_server_user[@]}" "$daemon" --no-defaults --initialize-insecure --datadir="$folder/source/data" \
    --innodb-redo-log-capacity=32M --innodb-flush-method=nosync --innodb-doublewrite=OFF 2>&1
  rm source/data/auto.cnf # the server's UUID, which the copies must not share
  probe_grants='REPLICATION CLIENT'
}

initialize_mariadb() {
  cat >>my.cnf <<SETTINGS
binlog-format = ROW
log-slave-updates
innodb-log-file-size = 32M
SETTINGS
  "${as_server_user[@]}" mariadb-install-db --no-defaults --datadir="$folder/source/data" --skip-test-db \
    --auth-root-authentication-method=normal --skip-name-resolve --innodb-log-file-size=32M \
    --tmpdir="$folder/source" 2>&1 # a starting server deletes the temporary tables that it finds there
  probe_grants='BINLOG MONITOR, SLAVE MONITOR'
}

has_database() { sql "$1" "USE $DB_NAME" 2>/dev/null; }

replicate() {
  sql "$1" "
    $change_source ${source_word}_host = '127.0.0.1', ${source_word}_port = $(port_of "$2"),
      ${source_word}_user = '$ADMIN_USER', ${source_word}_password = '$ADMIN_PASSWORD',
      ${source_word}_connect_retry = 1, $follow_by_gtid;
    START REPLICA;"
}

create_servers() {
  local replica probe_grants
  common_settings >my.cnf
  chmod 644 my.cnf
  "initialize_$DIALECT"
  for replica in "${replicas[@]}"; do cp -a source/data "$replica/"; done
  start_servers "${servers[@]}"
  sql source "
    DROP USER IF EXISTS root@'127.0.0.1', root@'::1';
    CREATE USER $ADMIN_USER IDENTIFIED BY '$ADMIN_PASSWORD';
    GRANT ALL ON *.* TO $ADMIN_USER WITH GRANT OPTION;
    CREATE USER $DB_USER IDENTIFIED BY '$DB_PASSWORD';
    GRANT ALL ON $DB_NAME.* TO $DB_USER;
    GRANT $probe_grants ON *.* TO $DB_USER;
    CREATE DATABASE $DB_NAME;"
  for replica in "${replicas[@]}"; do replicate "$replica" source; done
  for replica in "${replicas[@]}"; do wait_until has_database "$replica"; done
}

pause() { sql "$1" 'STOP REPLICA SQL_THREAD'; }

resume() { sql "$1" 'START REPLICA SQL_THREAD'; }

delay() { sql "$1" "STOP REPLICA; $change_source ${source_word}_delay = $2; START REPLICA"; }

synchronous() {
  local replica confirms=OFF waits=ON
  [[ $1 != on ]] || confirms=ON
  [[ $1 != off ]] || waits=OFF
  sql source "SET GLOBAL rpl_semi_sync_${source_word}_enabled = $waits"
  for replica in "${replicas[@]}"; do
    [[ -f $replica.pid ]] || continue
    [[ $(sql "$replica" "SELECT IF(@@rpl_semi_sync_${replica_word}_enabled, 'ON', 'OFF')") != "$confirms" ]] || continue
    sql "$replica" "STOP REPLICA; SET GLOBAL rpl_semi_sync_${replica_word}_enabled = $confirms; START REPLICA"
  done
}
