#!/usr/bin/env bash
set -eu

[[ -s $PGDATA/PG_VERSION ]] ||
  pg_basebackup --host=source --username=postgres --pgdata="$PGDATA" --write-recovery-conf --checkpoint=fast
chmod 700 "$PGDATA"
exec postgres -c hot_standby_feedback=on -c max_standby_streaming_delay=5s
