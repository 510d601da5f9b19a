#!/usr/bin/env bash
# Plays two everyday stories against a lagging Replica: with naive splitting, and through Tidemark.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=deploy/sandbox/binaries.sh
source "$here/binaries.sh"
# shellcheck source=deploy/sandbox/demo_outbox.sh
source "$here/demo_outbox.sh"

readonly tidemark=${TIDEMARK_BINARY:-$(realpath -m "$here/../../build/tidemark")}
readonly lag_seconds=5 wait_seconds=60 comment='First!'
declare -A titles=([mysql]=MySQL [mariadb]=MariaDB [postgres]=PostgreSQL) server_names
folder='' proxy=''

red='' green='' bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR-} ]]; then red=$'\e[31m' green=$'\e[32m' bold=$'\e[1m' plain=$'\e[0m'; fi

clean_up() {
  trap '' INT TERM HUP
  [[ -z $proxy ]] || { kill "$proxy" && wait "$proxy"; } 2>/dev/null || true
  [[ -z $folder ]] || "$here/cluster.sh" stop "$folder"
}

wait_for() {
  local deadline=$((SECONDS + wait_seconds))
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "gave up waiting for $1"
    sleep 0.05
  done
}

# Sets `client` to the database's own client, aimed at a port.
aim_client() {
  case $dialect in
    postgres) client=("$BIN/psql" -h 127.0.0.1 -p "$1" -U "$DB_USER" "$DB_NAME") ;;
    mysql) client=("$BIN/mysql" --no-defaults --get-server-public-key -h 127.0.0.1 -P "$1" -u "$DB_USER" "$DB_NAME") ;;
    mariadb) client=(mariadb --no-defaults -h 127.0.0.1 -P "$1" -u "$DB_USER" "$DB_NAME") ;;
  esac
}

# ask PORT STATEMENT, on a new connection, as two requests to a web application would.
ask() {
  aim_client "$1"
  env "$password_variable=$DB_PASSWORD" "${client[@]}" "${bare_output[@]}" "$2"
}

# read_comment PORT POST prints the port of the server that answered, then the comment if it has it.
read_comment() { ask "$1" "SELECT $own_port, coalesce(max(body), '') FROM comments WHERE post = $2"; }

has_table() { read_comment "$1" 0 &>/dev/null; }

has_comment() { [[ $(read_comment "$1" "$2") == *"$comment" ]]; }

start_servers() {
  folder=$("$here/cluster.sh" start "$dialect" $$)
  # shellcheck source=/dev/null
  source "$folder/env"
  read -r replica1 replica2 <<<"$REPLICA_PORTS"
  read -r proxy_port http_port _ <<<"$SPARE_PORTS"
  server_names=(["$SOURCE_PORT"]='the Source' ["$replica1"]='Replica 1' ["$replica2"]='Replica 2')
  ask "$SOURCE_PORT" 'CREATE TABLE comments (post integer, body varchar(200))'
  wait_for 'Replica 1' has_table "$replica1"
  wait_for 'Replica 2' has_table "$replica2"
  "$here/cluster.sh" delay "$folder" replica2 "$lag_seconds"
}

metrics() { { printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3; } 3<>"/dev/tcp/127.0.0.1/$http_port"; }

replicas_serve() {
  kill -0 "$proxy" 2>/dev/null || die "Tidemark did not start: $(<"$folder/tidemark.log")"
  [[ $(metrics 2>/dev/null | grep -c '^tidemark_replica_serving.* 1$') == 2 ]]
}

start_proxy() {
  cat >"$folder/tidemark.yaml" <<CONFIG
source: ${SOURCE_URL/$DB_PASSWORD/\$\{DB_PASSWORD\}}
replicas: ["127.0.0.1:$replica1", "127.0.0.1:$replica2"]
listen: 127.0.0.1:$proxy_port
http: 127.0.0.1:$http_port
CONFIG
  [[ $story != outbox ]] || echo 'reads: {scope: connection}' >>"$folder/tidemark.yaml"
  DB_PASSWORD=$DB_PASSWORD setpriv --pdeathsig=TERM "$tidemark" run --config "$folder/tidemark.yaml" \
    &>"$folder/tidemark.log" &
  proxy=$!
  wait_for 'Tidemark' replicas_serve
}

cell() { printf '%s%-9s%s %-18s' "$1" "$2" "$plain" "$3"; }

# look PORT POST WORD prints what a reader finds: the comment, or WORD.
look() {
  local answer port body
  answer=$(read_comment "$1" "$2")
  read -r port body <<<"$answer"
  if [[ -n $body ]]; then
    cell "$green" "\"$body\"" "from ${server_names[$port]}"
  else
    cell "$red" "$3" "from ${server_names[$port]}"
  fi
  echo
}

# play POST WRITE_PORT READ_PORT OTHER_READ_PORT prints a cell for each step. Reads take the two ports in turn.
play() {
  ask "$2" "INSERT INTO comments VALUES ($1, '$comment')"
  cell '' saved ''
  echo
  look "$3" "$1" MISSING
  wait_for 'Replica 1' has_comment "$replica1" "$1"
  look "$4" "$1" MISSING
  look "$3" "$1" GONE
}

row() { printf '  %-24s %s  %s\n' "$@"; }

show_stories() {
  local naive ours
  play 1 "$SOURCE_PORT" "$replica2" "$replica1" >"$folder/naive"
  play 2 "$proxy_port" "$proxy_port" "$proxy_port" >"$folder/ours"
  mapfile -t naive <"$folder/naive"
  mapfile -t ours <"$folder/ours"
  cat <<TEXT

Replica 2 is $lag_seconds s behind. Naive splitting reads from each Replica in turn.
Every step is a new connection, and Tidemark has its default settings.

TEXT
  printf '%27s%s%-30s%s%s\n' '' "$bold" 'Naive splitting' 'Through Tidemark' "$plain"
  echo "${bold}Post a comment, then read it$plain"
  row 'Ann posts a comment' "${naive[0]}" "${ours[0]}"
  row 'Ann reloads the page' "${naive[1]}" "${ours[1]}"
  echo "${bold}Read it twice$plain"
  row 'Bob opens the page' "${naive[2]}" "${ours[2]}"
  row 'Bob reloads it' "${naive[3]}" "${ours[3]}"
}

stay_up() {
  aim_client "$proxy_port"
  local url=${SOURCE_URL/$DB_PASSWORD/\$DB_PASSWORD}
  cat <<TEXT

Tidemark is still running. In another terminal:

  source $folder/env
  $password_variable=\$DB_PASSWORD ${client[*]}
      SELECT * FROM comments;
      $show_route;    -- where that ran, and why
  $tidemark verify ${url/:$SOURCE_PORT/:$proxy_port}

Its metrics are at http://127.0.0.1:$http_port/metrics. Ctrl-C stops everything.
TEXT
  wait "$proxy" || die "Tidemark stopped: $(tail -n 20 "$folder/tidemark.log")"
}

story=comments
if [[ ${1-} == outbox ]]; then story=$1 && shift; fi
dialect=${1:-mysql}
[[ $# -le 1 && -v titles[$dialect] ]] || die "usage: ./dev demo [outbox] [mysql|mariadb|postgres]"
if [[ $dialect == mysql ]] && ! server_bin mysql >/dev/null; then
  echo "MySQL is not installed, so this demo uses MariaDB."
  dialect=mariadb
fi
if [[ $dialect == postgres ]]; then
  password_variable=PGPASSWORD own_port='inet_server_port()' show_route='SHOW tidemark.route'
  bare_output=(-XAtq -F ' ' -c)
else
  password_variable=MYSQL_PWD own_port=@@port show_route='SELECT @tidemark_route'
  bare_output=(--batch --comments --skip-column-names -e)
fi

trap clean_up EXIT
trap 'exit 130' INT TERM HUP
echo "Starting ${titles[$dialect]} on loopback: a Source and two Replicas."
start_servers
start_proxy
if [[ $story == outbox ]]; then
  show_outbox
  exit
fi
show_stories
if [[ -t 0 && -t 1 ]]; then stay_up; fi
