# shellcheck shell=bash disable=SC2154
# A store service emits STORE_CREATED, and a waiting-list service reads the store from lagging Replicas: first directly,
# then through Tidemark with the event's token. Every event is delivered twice.
# It is sourced by demo.sh, whose variables and functions it shares.

readonly topic=outbox.event.store lag_of_both_seconds=8

# in_background LOG COMMAND...: it ends with the demo.
in_background() { DB_PASSWORD=$DB_PASSWORD setpriv --pdeathsig=KILL "${@:2}" &>"$folder/$1" & }

all_published() { [[ $(ask "$proxy_port" "SELECT count(*) FROM outbox WHERE status <> 'PUBLISHED'") == 0 ]]; }

has_outbox() { ask "$1" 'SELECT count(*) FROM outbox' &>/dev/null; }

start_relay() {
  ask "$proxy_port" 'CREATE TABLE stores (id integer PRIMARY KEY, name varchar(50))'
  ask "$proxy_port" 'CREATE TABLE waiting_list_settings (store_id integer PRIMARY KEY, title varchar(100))'
  in_background kafka.log "$(dirname "$tidemark")/mock_kafka"
  wait_for 'Kafka' test -s "$folder/kafka.log"
  broker=$(<"$folder/kafka.log")
  local relay=("$tidemark" relay --config "$folder/tidemark.yaml" --set http=off)
  DB_PASSWORD=$DB_PASSWORD "${relay[@]}" --create-table >/dev/null
  in_background relay.log "${relay[@]}" --set "outbox.kafka.bootstrap.servers=$broker"
  wait_for 'Replica 1' has_outbox "$replica1"
  "$here/cluster.sh" delay "$folder" replica1 "$lag_of_both_seconds"
  "$here/cluster.sh" delay "$folder" replica2 "$lag_of_both_seconds"
}

# create_store ID NAME
create_store() {
  ask "$proxy_port" "BEGIN;
    INSERT INTO stores VALUES ($1, '$2');
    INSERT INTO outbox (aggregatetype, aggregateid, type, payload)
      VALUES ('store', '$1', 'STORE_CREATED', '{\"storeId\": $1}');
    COMMIT"
  wait_for 'the relay' all_published
  echo "  store service: saved store $1, \"$2\", and STORE_CREATED in one transaction"
}

# on_store_created PORT STORE_ID COMMENT: the waiting-list service's handler.
on_store_created() {
  local answer port name once='ON DUPLICATE KEY UPDATE store_id = store_id'
  [[ $dialect != postgres ]] || once='ON CONFLICT DO NOTHING'
  answer=$(ask "$1" "$3SELECT $own_port, coalesce(max(name), '') FROM stores WHERE id = $2")
  read -r port name <<<"$answer"
  if [[ -z $name ]]; then
    echo "  waiting list:  store $2 is ${red}MISSING$plain on ${server_names[$port]}"
  else
    ask "$proxy_port" "INSERT INTO waiting_list_settings VALUES ($2, 'Waiting list of $name') $once"
    echo "  waiting list:  read $green\"$name\"$plain from ${server_names[$port]}, and made sure that it has settings"
  fi
}

# consume STORE_ID directly|with_token: handles the store's event, as after a crash before the offset was committed.
consume() {
  local key headers payload
  for _ in first again; do
    kcat -C -b "$broker" -t "$topic" -eq -X fetch.wait.max.ms=10 -f '%k %h %s\n' >"$folder/events"
    while read -r key headers payload; do
      [[ $key == "$1" ]] || continue
      if [[ $2 == directly ]]; then
        on_store_created "$replica1" "${payload//[^0-9]/}" ''
      else
        on_store_created "$proxy_port" "${payload//[^0-9]/}" "/*tidemark_token='${headers##*tidemark_token=}'*/ "
      fi
    done <"$folder/events"
  done
  printf '  rows of settings for store %s: ' "$1"
  ask "$SOURCE_PORT" "SELECT count(*) FROM waiting_list_settings WHERE store_id = $1"
}

show_outbox() {
  start_relay
  cat <<TEXT

Both Replicas are $lag_of_both_seconds s behind. Kafka is librdkafka's mock cluster, and each event is consumed twice.
The proxy has reads.scope: connection, so only the token ties the consumer to the writer.

${bold}The consumer reads a Replica directly$plain
TEXT
  create_store 1 'Noodle Bar'
  consume 1 directly
  echo "${bold}The consumer brings the event's token to Tidemark$plain"
  create_store 2 'Tea House'
  consume 2 with_token
}
