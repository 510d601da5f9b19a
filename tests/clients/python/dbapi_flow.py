"""The flow on the DB-API driver that the argument names: psycopg, pymysql or MySQLdb."""

import importlib
import sys
from contextlib import contextmanager

import program

login = {"host": program.HOST, "port": program.PORT, "user": program.USER, "password": program.PASSWORD}
SELECT = f"SELECT body, {program.SERVER_PORT} FROM notes WHERE id = %s"

if program.POSTGRES:
    from psycopg_pool import ConnectionPool

    transaction = ConnectionPool(kwargs={"dbname": program.NAME, **login}, open=True).connection
else:
    only_connection = importlib.import_module(sys.argv[1]).connect(
        database=program.NAME, init_command="SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", **login
    )

    @contextmanager
    def transaction():
        yield only_connection
        only_connection.commit()


def run(connection, sql, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone() if cursor.description else None


def create(key, body):
    with transaction() as connection:
        run(connection, "INSERT INTO notes VALUES (%s, %s)", key, body)


def read(key):
    with transaction() as connection:
        return run(connection, SELECT, key)


def append(key, text):
    with transaction() as connection:
        before = run(connection, SELECT, key)
        run(connection, "UPDATE notes SET body = %s WHERE id = %s", before[0] + text, key)
        return before + run(connection, SELECT, key)


def stream(key):
    """For psycopg: a prepared read in pipeline mode, then a rollback, which makes it deallocate."""
    with transaction() as connection:
        with connection.pipeline():
            cursor = connection.execute(SELECT, [key], prepare=True)
        row = cursor.fetchone()
        connection.rollback()
        return row


program.serve(globals())
