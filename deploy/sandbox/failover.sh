# shellcheck shell=bash disable=SC2154
# The part of cluster.sh that changes roles and hangs servers. It shares that script's variables.

# A server keeps its name when its role changes.
role_of() { cat "$1.role" 2>/dev/null || echo "${1%[12]}"; }

is_running() { [[ -f $1.pid ]] && grep -qsF "$folder/$1" "/proc/$(<"$1.pid")/cmdline"; }

# The server first, so that it starts no further child. PostgreSQL's children are not in its process group.
signal_all() {
  local pid child
  is_running "$1" || return 0
  pid=$(<"$1.pid")
  kill "-$2" "$pid"
  for child in $(ps -o pid= --ppid "$pid"); do kill "-$2" "$child" 2>/dev/null || true; done
}

freeze() { signal_all "$1" STOP; }

thaw() { signal_all "$1" CONT; }

promote() {
  echo source >"$1.role"
  if [[ $DIALECT == postgres ]]; then
    sql "$1" 'SELECT pg_promote(wait => false)' >/dev/null
    wait_until answer_is "$1" 'SELECT pg_is_in_recovery()' f
  else
    sql "$1" 'STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF'
  fi
}

demote() {
  echo replica >"$1.role"
  if [[ $DIALECT == postgres ]]; then
    # A clean shutdown first sends all of the log to the Replicas.
    if is_running "$1"; then
      kill -INT "$(<"$1.pid")"
      wait_until has_ended "$(<"$1.pid")"
    fi
    make_standby "$1"
  fi
  is_running "$1" || start_servers "$1"
  case $DIALECT in
    mysql) sql "$1" 'SET GLOBAL super_read_only = ON' ;;
    mariadb) sql "$1" 'SET GLOBAL read_only = ON; SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos' ;;
  esac
}

repoint() {
  if [[ $DIALECT == postgres ]]; then
    change_setting "$1" primary_conninfo \
      "host=127.0.0.1 port=$(port_of "$2") user=$ADMIN_USER password=$ADMIN_PASSWORD sslmode=disable"
  else
    sql "$1" 'STOP REPLICA'
    replicate "$1" "$2"
  fi
}

detach() {
  if [[ $DIALECT == postgres ]]; then
    change_setting "$1" primary_conninfo ''
    wait_until answer_is "$1" 'SELECT count(*) FROM pg_stat_wal_receiver' 0
  else
    sql "$1" 'STOP REPLICA'
  fi
}

rebuild() {
  local server
  thaw source
  if [[ $(role_of source) == replica ]]; then
    is_running source || start_servers source
    promote source
  fi
  for server in "${servers[@]}"; do crash "$server"; done
  for server in "${replicas[@]}"; do
    rm -rf "$server/data"
    cp -a source/data "$server/"
    rm -f "$server/data/auto.cnf" # MySQL's UUID, which the copies must not share
    echo replica >"$server.role"
    [[ $DIALECT != postgres ]] || make_standby "$server"
  done
  start_servers "${servers[@]}"
  for server in "${replicas[@]}"; do
    [[ $DIALECT == postgres ]] || demote "$server"
    repoint "$server" source
  done
}

make_standby() {
  "${as_server_user[@]}" touch "$folder/$1/data/standby.signal"
  echo "primary_conninfo = ''" >>"$1/data/postgresql.auto.conf"
}
