-- Each paragraph is sent as one string.
CREATE DATABASE other OWNER app

CREATE ROLE reader LOGIN PASSWORD 'reader-password';
ALTER ROLE reader SET DateStyle = 'SQL, DMY';
CREATE ROLE migrator LOGIN PASSWORD 'migrator-password' IN ROLE app;
CREATE ROLE auditor ROLE app;
SET ROLE app;
CREATE SCHEMA annex;
GRANT USAGE ON SCHEMA annex TO PUBLIC;

CREATE TABLE items (id int PRIMARY KEY, name varchar(40), qty int, price float8, made timestamptz);
CREATE TABLE notes (id int PRIMARY KEY, body text);
CREATE TABLE serials (id serial PRIMARY KEY, body text);
CREATE TABLE deferred (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE numbers AS SELECT generate_series(1, 1000) AS n;
CREATE TABLE labels AS SELECT 'public'::text AS label;
CREATE TABLE annex.labels AS SELECT 'annex'::text AS label;
CREATE TABLE secrets AS SELECT 'hidden'::text AS secret;
CREATE TABLE event_outbox AS SELECT 1 AS id;
CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS id;
CREATE TABLE parted (id int) PARTITION BY LIST (id);
CREATE UNLOGGED TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
INSERT INTO parted VALUES (1);
CREATE SEQUENCE counter;

CREATE FUNCTION name_of(int) RETURNS text STABLE LANGUAGE sql AS 'SELECT name FROM items WHERE id = $1';
CREATE FUNCTION noisy(int) RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'saw %', $1; RETURN $1; END$$;
CREATE FUNCTION add_note(int) RETURNS int LANGUAGE sql AS $$INSERT INTO notes VALUES ($1, 'added') RETURNING id$$;
CREATE FUNCTION take_lock() RETURNS bool STABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
CREATE FUNCTION take_lock_deeper() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN take_lock(); END';
CREATE FUNCTION take_lock_dynamically() RETURNS bool STABLE LANGUAGE plpgsql AS
  $$DECLARE got bool; BEGIN EXECUTE 'SELECT pg_try_' || 'advisory_lock(7)' INTO got; RETURN got; END$$;
CREATE FUNCTION go_to_tokyo() RETURNS text STABLE LANGUAGE sql AS $$SELECT set_config('TimeZone', 'Asia/Tokyo', false)$$;
CREATE FUNCTION become_tenant(text) RETURNS text LANGUAGE sql AS $$SELECT set_config('app.tenant', $1, false)$$;
CREATE FUNCTION swallow() RETURNS text LANGUAGE plpgsql AS
  $$BEGIN INSERT INTO notes VALUES (9, 'swallowed'); RETURN 'wrote'; EXCEPTION WHEN OTHERS THEN RETURN 'failed'; END$$;
CREATE FUNCTION shadow_labels() RETURNS void LANGUAGE plpgsql AS
  $$BEGIN CREATE TEMP TABLE labels AS SELECT 'temporary'::text AS label; END$$;
CREATE FUNCTION open_items() RETURNS refcursor LANGUAGE plpgsql AS
  $$DECLARE c refcursor = 'opened'; BEGIN OPEN c FOR SELECT name FROM items ORDER BY id; RETURN c; END$$;
CREATE FUNCTION annex.upper(int) RETURNS int LANGUAGE sql AS 'SELECT public.add_note($1)';
CREATE FUNCTION tripled(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 3';
CREATE FUNCTION lock_both(int, int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = lock_both);
CREATE FUNCTION locked(items) RETURNS bool STABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
CREATE PROCEDURE restock(INOUT total int) LANGUAGE plpgsql AS
  $$BEGIN UPDATE items SET qty = 99 WHERE id = 1; COMMIT; SELECT sum(qty) INTO total FROM items; END$$;
CREATE PROCEDURE settle_in() LANGUAGE plpgsql AS $$BEGIN SET DateStyle = German; PERFORM shadow_labels(); END$$;

CREATE VIEW cheap_items AS SELECT id, name FROM items WHERE price < 3;
CREATE VIEW cheap_names AS SELECT initcap(name) AS name FROM cheap_items;
CREATE MATERIALIZED VIEW number_total AS SELECT sum(n) FROM numbers;
CREATE VIEW locking_view AS SELECT pg_try_advisory_lock(7) AS got;
CREATE VIEW outer_locking_view AS SELECT got FROM locking_view;
CREATE VIEW row_locking_view AS SELECT id FROM items WHERE id = 1 FOR UPDATE;
CREATE VIEW setting_view AS SELECT go_to_tokyo();
CREATE VIEW writing_view AS SELECT add_note(8);
CREATE VIEW pending_events AS SELECT id FROM event_outbox;
CREATE VIEW counter_view AS SELECT last_value FROM counter;
CREATE VIEW unlogged_view AS SELECT id FROM unlogged;
CREATE VIEW recovery_view AS SELECT pg_is_in_recovery();
CREATE VIEW tenant_view AS SELECT current_setting('app.tenant', true) AS tenant, label FROM labels;
CREATE VIEW clock_view AS SELECT now() AS began, label FROM labels;
CREATE VIEW annex.cheap_items AS SELECT pg_try_advisory_lock(7) AS got;

CREATE TABLE tenant_rows AS SELECT * FROM (VALUES ('1', 'first'), ('2', 'second')) v (tenant, body);
ALTER TABLE tenant_rows ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON tenant_rows USING (tenant = current_setting('app.tenant', true));
CREATE TABLE guarded AS SELECT 1 AS id;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY locking ON guarded USING (take_lock());
GRANT SELECT ON items, cheap_items, labels, annex.labels, tenant_rows TO reader, auditor;
