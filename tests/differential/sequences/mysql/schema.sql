-- Each paragraph is sent as one string.
CREATE DATABASE other;
GRANT ALL ON other.* TO app;
CREATE USER reader IDENTIFIED BY 'reader-password';
CREATE USER migrator IDENTIFIED BY 'migrator-password';
GRANT ALL ON shop.* TO migrator;
SET GLOBAL local_infile = ON

CREATE TABLE items (id int PRIMARY KEY, name varchar(40), qty int, price double, made timestamp NULL);
CREATE TABLE notes (id int PRIMARY KEY, body longtext);
CREATE TABLE serials (id int AUTO_INCREMENT PRIMARY KEY, body text);
CREATE TABLE numbers (n int);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000) SELECT n FROM s;
CREATE TABLE labels (label varchar(20));
INSERT INTO labels VALUES ('public');
CREATE TABLE secrets (secret varchar(20));
INSERT INTO secrets VALUES ('hidden');
CREATE TABLE event_outbox (id int);
INSERT INTO event_outbox VALUES (1);
GRANT SELECT ON items TO reader;
CREATE ROLE auditor;
GRANT SELECT ON secrets TO auditor;
GRANT auditor TO reader

CREATE DEFINER = app FUNCTION tripled(x int) RETURNS int DETERMINISTIC NO SQL RETURN x * 3;
CREATE DEFINER = app FUNCTION name_of(x int) RETURNS varchar(40) READS SQL DATA RETURN (SELECT name FROM items WHERE id = x);
CREATE DEFINER = app FUNCTION add_note(x int) RETURNS int READS SQL DATA BEGIN INSERT INTO notes VALUES (x, 'added'); RETURN x; END;
CREATE DEFINER = app FUNCTION take_lock() RETURNS int DETERMINISTIC NO SQL RETURN GET_LOCK('seven', 20);
CREATE DEFINER = app FUNCTION take_lock_deeper() RETURNS int DETERMINISTIC NO SQL RETURN take_lock();
CREATE DEFINER = app FUNCTION go_to_tokyo() RETURNS int NO SQL BEGIN SET time_zone = '+09:00'; RETURN 1; END;
CREATE DEFINER = app FUNCTION remember(x int) RETURNS int NO SQL BEGIN SET @kept = x; RETURN x; END;
CREATE DEFINER = app FUNCTION recall() RETURNS int DETERMINISTIC NO SQL RETURN @kept;
CREATE DEFINER = app FUNCTION swallow() RETURNS varchar(9) READS SQL DATA BEGIN
  DECLARE EXIT HANDLER FOR SQLEXCEPTION RETURN 'failed';
  INSERT INTO notes VALUES (9, 'swallowed');
  RETURN 'wrote';
END;
CREATE DEFINER = app FUNCTION other.tripled(x int) RETURNS int NO SQL RETURN GET_LOCK('seven', 20);
CREATE FUNCTION unreadable() RETURNS int NO SQL RETURN GET_LOCK('seven', 20);
CREATE PROCEDURE report() BEGIN SELECT name FROM items ORDER BY id; SELECT sum(qty) FROM items; END;
CREATE PROCEDURE restock(amount int, OUT total int) BEGIN
  UPDATE items SET qty = amount WHERE id = 1;
  SELECT sum(qty) INTO total FROM items;
END;
CREATE PROCEDURE fail_midway() BEGIN
  UPDATE items SET qty = 77 WHERE id = 1;
  SELECT qty FROM items WHERE id = 1;
  SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no more';
END;
CREATE PROCEDURE settle_in() BEGIN
  SET time_zone = '+09:00';
  CREATE TEMPORARY TABLE labels (label varchar(20));
  INSERT INTO labels VALUES ('temporary');
END;
CREATE PROCEDURE leave_open() BEGIN START TRANSACTION; UPDATE items SET qty = 55 WHERE id = 1; END

CREATE VIEW cheap_items AS SELECT id, name FROM items WHERE price < 3;
CREATE VIEW cheap_names AS SELECT upper(name) AS name FROM cheap_items;
CREATE VIEW locking_view AS SELECT GET_LOCK('seven', 20) AS got;
CREATE VIEW outer_locking_view AS SELECT got FROM locking_view;
CREATE VIEW setting_view AS SELECT go_to_tokyo() AS went;
CREATE VIEW writing_view AS SELECT add_note(8) AS id;
CREATE VIEW pending_events AS SELECT id FROM event_outbox;
CREATE VIEW recalling_view AS SELECT recall() AS kept;
CREATE VIEW last_id_view AS SELECT LAST_INSERT_ID() AS id;
CREATE VIEW other.cheap_items AS SELECT GET_LOCK('seven', 20) AS got
