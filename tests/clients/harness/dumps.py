"""A dump through Tidemark equals one from the Source while the Replicas are stalled, and restores through it."""

import difflib
import re
import tempfile
from functools import partial
from itertools import islice

from programs import CLIENTS, check, output_of
from servers import REPLICAS, running_proxy

WAIT = 1  # seconds
DIFF_LINES = 20
LATE = "written while the Replicas were stalled"


class PostgresTools:
    schema = "postgres.sql"
    grant = "ALTER DATABASE {database} OWNER TO {DB_USER}"
    must_hold = (LATE, "only on the Source")

    def __init__(self, cluster, jobs=None):
        self.cluster, self.jobs = cluster, jobs

    def run(self, program, port, *arguments, text=""):
        settings = self.cluster.settings
        login = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": settings["DB_USER"]}
        login["PGPASSWORD"] = settings["DB_PASSWORD"]
        return output_of([f"{settings['BIN']}/{program}", *arguments], login, text)

    def load(self, port, database, script):
        self.run("psql", port, "-X", "-v", "ON_ERROR_STOP=1", database, text=script)

    def dump(self, port, database):
        """Returns the dump as a script, and a function that restores it at a port and into a database."""
        if self.jobs:
            folder = tempfile.mkdtemp(dir=self.cluster.folder)
            self.run("pg_dump", port, "--format=directory", self.jobs, "--file", folder, database)
            script = self.run("pg_restore", port, "--file=-", folder)
            restore = lambda at, into: self.run("pg_restore", at, "--exit-on-error", self.jobs, "-d", into, folder)
        else:
            script = self.run("pg_dump", port, database)
            restore = partial(self.load, script=script)
        # These lines hold a random key.
        return re.sub(r"^\\(un)?restrict .*", "", script, flags=re.MULTILINE), restore


class MysqlTools:
    schema = "mysql.sql"
    grant = "GRANT ALL ON {database}.* TO {DB_USER}"
    must_hold = (LATE, "PROCEDURE")

    def __init__(self, cluster, mode):
        self.settings = cluster.settings
        # The comments name the time and the database. Tablespaces and GTIDs need global privileges.
        self.options = [mode, "--routines", "--hex-blob", "--skip-comments", "--no-tablespaces"]
        self.client, self.dumper = "mariadb", "mariadb-dump"
        if cluster.dialect == "mysql":
            self.client, self.dumper = (f"{self.settings['BIN']}/{name}" for name in ("mysql", "mysqldump"))
            self.options.append("--set-gtid-purged=OFF")

    def run(self, program, port, *arguments, text=""):
        login = ["--no-defaults", "--host=127.0.0.1", f"--port={port}", f"--user={self.settings['DB_USER']}"]
        command = [program, *login, "--default-character-set=utf8mb4", *arguments]
        return output_of(command, {"MYSQL_PWD": self.settings["DB_PASSWORD"]}, text)

    def load(self, port, database, script):
        self.run(self.client, port, database, text=script)

    def dump(self, port, database):
        script = self.run(self.dumper, port, *self.options, database)
        return script, partial(self.load, script=script)


def check_same(what, got, expected):
    lines = difflib.unified_diff(expected.splitlines(), got.splitlines(), lineterm="", n=1)
    check(got == expected, f"{what} differs:\n" + "\n".join(line[:200] for line in islice(lines, DIFF_LINES)))


def run_dump(make_tools, cluster):
    tools, source = make_tools(cluster), cluster.source_port
    original, copy = (f"archive{next(cluster.note_ids)}" for _ in range(2))
    for database in original, copy:
        cluster.sql(f"CREATE DATABASE {database}; " + tools.grant.format(database=database, **cluster.settings))
    tools.load(source, original, (CLIENTS / "dumps" / tools.schema).read_text())
    cluster.add_note("after the schema")

    with running_proxy(cluster, WAIT) as proxy, cluster.stalled(*REPLICAS):
        tools.load(source, original, f"INSERT INTO authors (name) VALUES ('{LATE}');")
        expected, _ = tools.dump(source, original)
        for text in tools.must_hold:
            check(text in expected, f"the Source's dump lacks '{text}'")
        script, restore = tools.dump(proxy.port, original)
        check_same("the dump through Tidemark", script, expected)
        restore(proxy.port, copy)
        check_same("the restored database", tools.dump(source, copy)[0], expected)


def tests(postgres):
    if postgres:
        tools = {"plain": PostgresTools, "jobs": partial(PostgresTools, jobs="--jobs=2")}
    else:
        tools = {mode: partial(MysqlTools, mode=f"--{mode}") for mode in ("lock-tables", "single-transaction")}
    return {f"dump.{name}": partial(run_dump, make_tools) for name, make_tools in tools.items()}
