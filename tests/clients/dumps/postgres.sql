CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TABLE authors (id serial PRIMARY KEY, name text NOT NULL, mood mood DEFAULT 'glad');
CREATE TABLE posts (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  author int REFERENCES authors,
  body text,
  picture bytea,
  score float8,
  posted timestamptz
);
CREATE INDEX ON posts (author);
-- A Replica has none of these rows, and pg_dump leaves them out there without a word.
CREATE UNLOGGED TABLE cache (entry text);
CREATE VIEW bylines AS SELECT name, count(*) AS posts FROM authors JOIN posts ON author = authors.id GROUP BY name;
CREATE FUNCTION trim_name() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.name := trim(NEW.name); RETURN NEW; END $$;
CREATE TRIGGER trim_name BEFORE INSERT ON authors FOR EACH ROW EXECUTE FUNCTION trim_name();

INSERT INTO authors (name) VALUES ('Zoë 🌊'), (E'tab\t quote'' backslash\\ newline\n\\.');
INSERT INTO posts (author, body, picture, score, posted)
  SELECT 1 + n % 2, nullif(repeat(md5(n::text), n % 9), ''), sha256(n::text::bytea), n / 7.0, to_timestamp(n * 1e5)
  FROM generate_series(1, 5000) AS n;
INSERT INTO cache VALUES ('only on the Source');
SELECT lo_from_bytea(0, 'a large object');
