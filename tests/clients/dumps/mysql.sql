CREATE TABLE authors (id int AUTO_INCREMENT PRIMARY KEY, name varchar(100) NOT NULL, mood enum('glad', 'sad'));
CREATE TABLE posts (
  id int PRIMARY KEY,
  author int,
  body text,
  picture blob,
  score double,
  posted timestamp NULL,
  FOREIGN KEY (author) REFERENCES authors (id)
);
CREATE VIEW bylines AS SELECT name, count(*) AS posts FROM authors JOIN posts ON author = authors.id GROUP BY name;
CREATE TRIGGER trim_name BEFORE INSERT ON authors FOR EACH ROW SET NEW.name = trim(NEW.name);
DELIMITER //
CREATE PROCEDURE tally() BEGIN SELECT count(*) FROM authors; SELECT count(*) FROM posts; END//
DELIMITER ;

INSERT INTO authors (name) VALUES ('Zoë 🌊'), ('tab\t quote'' backslash\\ newline\n;');
INSERT INTO posts
  WITH RECURSIVE side (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM side WHERE n < 70),
    numbers AS (SELECT a.n * 70 + b.n AS n FROM side a, side b)
  SELECT n, 1 + n % 2, nullif(repeat(sha2(n, 256), n % 5), ''), unhex(sha2(n, 256)), n / 7e0, from_unixtime(n * 1e5)
  FROM numbers;
