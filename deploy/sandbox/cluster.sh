#!/usr/bin/env bash
# A throw-away Source and two read-only Replicas on loopback, for tests and demos.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: ./dev cluster start mysql|mariadb|postgres [OWNER_PID]   prints FOLDER; settings are in FOLDER/env
       ./dev cluster stop FOLDER                                ends the servers and removes FOLDER
       ./dev cluster kill FOLDER SERVER                         crashes it
       ./dev cluster restart FOLDER SERVER                      crashes it if it runs, then starts it
       ./dev cluster pause|resume FOLDER REPLICA                it still receives the log, but does not apply it
       ./dev cluster delay FOLDER REPLICA SECONDS               it applies each commit this much later
       ./dev cluster backup|restore FOLDER SERVER               copies its files aside or back, and restarts it
       ./dev cluster synchronous FOLDER on|off|hold             hold: Replicas apply commits but never confirm them
       ./dev cluster freeze|thaw FOLDER SERVER                  it hangs, with its sockets open
       ./dev cluster promote FOLDER REPLICA                     makes it writable, and changes no other server
       ./dev cluster demote FOLDER SERVER                       makes it read-only, and starts it if it is down
       ./dev cluster repoint FOLDER REPLICA SERVER|PORT         it follows that server from now on
       ./dev cluster detach FOLDER REPLICA                      it follows no server
       ./dev cluster rebuild FOLDER                             source is the Source again, and the others its copies
       ./dev cluster sql FOLDER SERVER STATEMENT                runs it as a superuser

SERVER is source, replica1 or replica2. With OWNER_PID, the cluster stops when that process ends.
TIDEMARK_MYSQLD names Oracle's mysqld, and TIDEMARK_POSTGRES_BIN the folder that holds initdb.
TEXT
}

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=deploy/sandbox/binaries.sh
source "$here/binaries.sh"
# shellcheck source=deploy/sandbox/failover.sh
source "$here/failover.sh"

readonly replicas=(replica1 replica2)
readonly servers=(source "${replicas[@]}")
readonly wait_seconds=120
# Blocks of ports below Linux's ephemeral range, so that no outgoing connection takes the port of a crashed server.
readonly first_port=20000 block_size=16 block_count=750

# Database servers refuse to run as root.
as_server_user=()
if ((EUID == 0)); then as_server_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups); fi

hand_to_server_user() {
  if ((EUID == 0)); then chown -R nobody: "$@"; fi
}

wait_until() {
  local deadline=$((SECONDS + wait_seconds))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.05
  done
}

port_of() {
  case $1 in
    source) echo "$SOURCE_PORT" ;;
    replica[12]) echo $((SOURCE_PORT + ${1#replica})) ;;
    *) echo "$1" ;;
  esac
}

# A block belongs to whoever made its link, which is atomic. Prints the block's first port.
claim_ports() {
  local attempt port
  for ((attempt = 0; attempt < block_count; attempt++)); do
    port=$((first_port + RANDOM % block_count * block_size))
    [[ -z $(ss -Htln "sport >= :$port and sport < :$((port + block_size))") ]] || continue
    if ln -sT "$folder" "/tmp/tidemark-ports-$port" 2>/dev/null; then
      echo "$port"
      return
    fi
  done
  die "no free block of ports from $first_port"
}

make_certificates() {
  local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
  "${request[@]}" -subj "/CN=Tidemark sandbox CA" -keyout ca.key -out ca.crt
  "${request[@]}" -subj /CN=localhost -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1
  rm ca.key
  chmod 644 ca.crt server.crt
  hand_to_server_user server.key
}

write_settings() {
  local dialect=$1 bin=$2 port scheme=mysql password
  port=$(claim_ports)
  password=$(openssl rand -hex 12)
  [[ $dialect != postgres ]] || scheme=postgres
  cat >./env <<SETTINGS
DIALECT=$dialect
BIN="$bin"
SOURCE_PORT=$port
REPLICA_PORTS="$((port + 1)) $((port + 2))"
SPARE_PORTS="$(seq -s ' ' $((port + 3)) $((port + block_size - 1)))"
DB_NAME=shop
DB_USER=app
DB_PASSWORD=$password
ADMIN_USER=admin
ADMIN_PASSWORD=$(openssl rand -hex 12)
SOURCE_URL=$scheme://app:$password@127.0.0.1:$port/shop
TLS_CA="$folder/ca.crt"
TLS_CERT="$folder/server.crt"
TLS_KEY="$folder/server.key"
SETTINGS
}

# Each dialect's file defines create_servers, server_command, sql, crash_signal and the controls of replication.
open_cluster() {
  [[ -f $1/env && -d $1/source ]] || die "$1 is not the folder of a cluster"
  folder=$(readlink -f "$1")
  cd "$folder"
  # shellcheck source=/dev/null
  source ./env
  # shellcheck disable=SC2153
  if [[ $DIALECT == postgres ]]; then
    # shellcheck source=deploy/sandbox/postgres.sh
    source "$here/postgres.sh"
  else
    # shellcheck source=deploy/sandbox/mysql.sh
    source "$here/mysql.sh"
  fi
}

# Dead processes that nobody has reaped yet count as ended.
has_ended() { ! grep -qs '^State:.[^ZX]' /proc/"$1"/task/*/status; }

launch() {
  local command
  server_command "$1"
  setsid "${as_server_user[@]}" "${command[@]}" </dev/null >>"$1.log" 2>&1 &
  echo $! >"$1.pid"
  disown
}

answers() {
  ! has_ended "$(<"$1.pid")" || die "$1 did not start: $(tail -n 20 "$1.log")"
  sql "$1" 'SELECT 1' &>/dev/null
}

start_servers() {
  local server
  for server; do launch "$server"; done
  for server; do wait_until answers "$server"; done
}

crash() {
  local pid
  [[ -f $1.pid ]] || return 0
  pid=$(<"$1.pid")
  # The id of a server that ended by itself may be another program's by now.
  if is_running "$1"; then
    thaw "$1"
    kill "-$crash_signal" "$pid"
    wait_until has_ended "$pid"
  fi
  rm -f "$1.pid" "$1/socket.lock" # mysqld takes an unreaped process for a live owner
}

stop() {
  local server
  for server in "${servers[@]}"; do crash "$server"; done
  rm -rf "$folder" "/tmp/tidemark-ports-$SOURCE_PORT"
}

stop_with_owner() {
  while [[ -d $folder ]]; do
    if has_ended "$1"; then stop; else sleep 0.5; fi
  done
}

abandon_start() {
  tail -n 20 "$folder/setup.log" >&2
  stop
}

start() {
  local dialect=$1 owner=${2-} bin
  [[ $owner =~ ^[0-9]*$ ]] || die "the owner must be a process id, not '$owner'"
  bin=$(server_bin "$dialect") || die "found no $dialect server; ./dev test installs it"
  umask 077
  folder=$(mktemp -d -t "tidemark-$dialect.XXXXXX")
  chmod 711 "$folder"
  cd "$folder"
  mkdir "${servers[@]}"
  hand_to_server_user "${servers[@]}"
  write_settings "$dialect" "$bin"
  open_cluster "$folder"
  trap abandon_start EXIT
  [[ -z $owner ]] || setsid -f "$here/cluster.sh" follow "$folder" "$owner" </dev/null &>/dev/null
  make_certificates >setup.log 2>&1
  create_servers >>setup.log
  trap - EXIT
  echo "$folder"
}

copy_files_and_restart() {
  local server=$1 from=$2 to=$3
  [[ -d $from ]] || die "$server has no backup"
  crash "$server"
  rm -rf "$to"
  cp -a "$from" "$to"
  start_servers "$server"
}

check_server() { [[ " ${servers[*]} " == *" $1 "* ]] || die "'$1' is not one of: ${servers[*]}"; }

control() {
  local action=$1 server=$2
  check_server "$server"
  case $action in
    kill) crash "$server" ;;
    restart)
      crash "$server"
      start_servers "$server"
      ;;
    backup) copy_files_and_restart "$server" "$server" "$server.backup" ;;
    restore) copy_files_and_restart "$server" "$server.backup" "$server" ;;
    pause | resume | freeze | thaw | promote | demote | detach) "$action" "$server" ;;
    repoint)
      [[ $3 =~ ^[0-9]+$ ]] || check_server "$3"
      repoint "$server" "$3"
      ;;
    delay)
      [[ $3 =~ ^[0-9]+$ ]] || die "a delay is a whole number of seconds, not '$3'"
      delay "$server" "$3"
      ;;
    sql) sql "$server" "$3" ;;
  esac
}

case ${1-}/$# in
  start/[23]) start "${@:2}" ;;
  stop/2 | rebuild/2)
    open_cluster "$2"
    "$1"
    ;;
  follow/3)
    open_cluster "$2"
    stop_with_owner "$3"
    ;;
  synchronous/3)
    [[ $3 =~ ^(on|off|hold)$ ]] || die "'$3' is not one of: on off hold"
    open_cluster "$2"
    synchronous "$3"
    ;;
  kill/3 | restart/3 | backup/3 | restore/3 | pause/3 | resume/3 | delay/4 | sql/4 | \
    freeze/3 | thaw/3 | promote/3 | demote/3 | detach/3 | repoint/4)
    open_cluster "$2"
    control "$1" "${@:3}"
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
