# shellcheck shell=bash disable=SC2154,SC2034
# The PostgreSQL half of cluster.sh, whose variables it shares.

# Ends every backend too, without a checkpoint.
readonly crash_signal=QUIT

sql() {
  "$BIN/psql" -XAtq -v ON_ERROR_STOP=1 -h "$folder/$1" -p "$(port_of "$1")" -U "$ADMIN_USER" -d postgres <<<"$2"
}

server_command() {
  command=("$BIN/postgres" -D "$folder/$1/data" -k "$folder/$1" -p "$(port_of "$1")" -c "cluster_name=$1")
}

create_servers() {
  local replica
  "${as_server_user[@]}" "$BIN/initdb" -D "$folder/source/data" -U "$ADMIN_USER" --no-sync --encoding=UTF8 \
    --locale=C.UTF-8 --auth-local=trust --auth-host=scram-sha-256
  cat >>source/data/postgresql.conf <<SETTINGS
listen_addresses = '127.0.0.1'
max_connections = 400
max_prepared_transactions = 16
shared_buffers = 64MB
fsync = off
full_page_writes = off
wal_keep_size = 1GB
wal_retrieve_retry_interval = 200ms
hot_standby_feedback = on
ssl = on
ssl_cert_file = '$TLS_CERT'
ssl_key_file = '$TLS_KEY'
SETTINGS
  start_servers source
  sql source "
    ALTER ROLE $ADMIN_USER PASSWORD '$ADMIN_PASSWORD';
    CREATE ROLE $DB_USER LOGIN PASSWORD '$DB_PASSWORD' IN ROLE pg_monitor;
    CREATE DATABASE $DB_NAME OWNER $DB_USER;"
  for replica in "${replicas[@]}"; do
    "${as_server_user[@]}" "$BIN/pg_basebackup" -D "$folder/$replica/data" --write-recovery-conf --no-sync \
      --checkpoint=fast -d "host=127.0.0.1 port=$SOURCE_PORT user=$ADMIN_USER password=$ADMIN_PASSWORD sslmode=disable"
  done
  start_servers "${replicas[@]}"
  wait_until answer_is source 'SELECT count(*) FROM pg_stat_replication' ${#replicas[@]}
}

answer_is() { [[ $(sql "$1" "$2") == "$3" ]]; }

change_setting() {
  sql "$1" "ALTER SYSTEM SET $2 = '$3'; SELECT pg_reload_conf()" >/dev/null
  wait_until answer_is "$1" "SELECT setting FROM pg_settings WHERE name = '$2'" "$3"
}

pause() {
  sql "$1" 'SELECT pg_wal_replay_pause()' >/dev/null
  wait_until answer_is "$1" 'SELECT pg_get_wal_replay_pause_state()' paused
}

resume() { sql "$1" 'SELECT pg_wal_replay_resume()' >/dev/null; }

delay() { change_setting "$1" recovery_min_apply_delay $(($2 * 1000)); }

synchronous() {
  local -A standbys=([on]='ANY 1 (*)' [off]='' [hold]=absent)
  change_setting source synchronous_standby_names "${standbys[$1]}"
}
