#!/usr/bin/env bash
# The Source's image runs this once, when it makes its data.
set -eu

echo 'host replication postgres all scram-sha-256' >>"$PGDATA/pg_hba.conf"
psql --username=postgres --set=ON_ERROR_STOP=1 <<'SQL'
\getenv password POSTGRES_PASSWORD
CREATE ROLE app LOGIN PASSWORD :'password' IN ROLE pg_monitor;
CREATE DATABASE shop OWNER app;
ALTER SYSTEM SET wal_keep_size = '1GB';
SQL
