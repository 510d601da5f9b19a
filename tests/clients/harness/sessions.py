"""The middleware of docs/sessions.md, which the Makefile cuts out, in small sites.

A site prints its port, and has two pages. `user` stands in for a login.

    /read?id=ID               BODY PORT, where PORT is that of the server that ran the read
    /write?id=ID&body=BODY    done; with &crash=1 it fails after it has written
"""

import base64
import re
from contextlib import ExitStack, closing, contextmanager
from functools import partial, reduce
from http.client import HTTPConnection
from urllib.parse import urlencode

from programs import BUILT, CLIENTS, PATIENCE, Program, check, check_equal, java, python
from servers import REPLICAS, running_proxy

SNIPPETS = BUILT / "snippets"
WAIT = 1  # seconds; a user who has just written waits this long for the stalled Replicas
VISITS = 3


class Browser:
    def __init__(self, user=None, cookie=None):
        self.login = {"user": user} if user else {}
        self.cookie = cookie

    def get(self, site, page, **query):
        with closing(HTTPConnection("127.0.0.1", site, timeout=PATIENCE)) as connection:
            headers = {"Cookie": f"tidemark={self.cookie}"} if self.cookie else {}
            connection.request("GET", f"/{page}?{urlencode(query | self.login)}", headers=headers)
            response = connection.getresponse()
            if cookie := re.search(r"tidemark=([^;]*)", response.getheader("Set-Cookie", "")):
                self.cookie = cookie[1]
            return response.status, response.read().decode()

    def read(self, site, key):
        status, page = self.get(site, "read", id=key)
        check_equal("the status of a read", status, 200)
        body, port = page.split()
        return body, int(port)


@contextmanager
def two_sites(cluster, command, proxy_count):
    with ExitStack() as stack:
        proxies = [stack.enter_context(running_proxy(cluster, WAIT)) for _ in range(proxy_count)]
        programs = []
        for proxy in proxies[0], proxies[-1]:
            environment = cluster.environment(proxy.port) | {"PYTHONPATH": str(SNIPPETS)}
            programs.append(stack.enter_context(Program(command, environment, cluster.folder)))
        yield [int(program.receive()[0]) for program in programs]


@contextmanager
def lagging_after_visits(cluster, sites, browsers):
    """Yields the id of a note that the browsers have read, while the Replicas apply nothing newer."""
    key = cluster.add_note("old")
    for site in sites * VISITS:
        for browser in browsers:
            check_equal("a first visit", browser.read(site, key)[0], "old")
    cluster.add_note("all that they saw")
    with cluster.stalled(*REPLICAS):
        yield key


def check_on_lagging_replica(cluster, who, answer):
    body, port = answer
    check(body == "old" and port in cluster.replicas, f"{who} read {body!r} at {port}, not on a lagging Replica")


def check_only_the_writer_waits(cluster, sites, key, writer, bystander):
    check_equal("a write", writer.get(sites[0], "write", id=key, body="new"), (200, "done"))
    fresh = "new", cluster.source_port
    for site in sites[::-1] * VISITS:
        check_equal("the writer's read", writer.read(site, key), fresh)
        check_on_lagging_replica(cluster, "the bystander", bystander.read(site, key))
        check_equal("a stranger's read on the bystander's connection", Browser().read(site, key), fresh)


def forged(token, change):
    """A token with a right checksum, whose marks have been through `change`."""
    marks = change(base64.urlsafe_b64decode(token.removeprefix("tm1.") + "==")[:-4])
    fnv = reduce(lambda state, byte: (state ^ byte) * 0x100000001B3 % 2**64, marks, 0xCBF29CE484222325)
    checksum = (fnv % 2**32).to_bytes(4, "big")
    return "tm1." + base64.urlsafe_b64encode(marks + checksum).decode().rstrip("=")


def bad_cookies(token):
    return {
        "malformed": "tm1.'%20OR%201",
        "NUL": "%00",
        "quoted NUL": '"\\000"',
        "not UTF-8": "%ff",
        "cut short": token[:-3],
        "huge": "tm1." + "A" * 3000,
        # The marks end with a varint, the end of a position. This puts higher bits on it.
        "future": forged(token, lambda marks: marks[:-1] + bytes([marks[-1] | 0x80, 0x80, 0x7F])),
    }


def check_bad_cookies_heal(site, key, token):
    for kind, cookie in bad_cookies(token).items():
        browser = Browser(cookie=cookie)
        status, page = browser.get(site, "read", id=key)
        check_equal(f"the page with a {kind} cookie", (status, page.split()[:1]), (200, ["new"]))
        check(browser.cookie != cookie, f"a {kind} cookie was kept")
        check_equal(f"the page after a {kind} cookie", browser.read(site, key)[0], "new")


def run_tokens(command, cluster):
    writer, bystander, unlucky = Browser(), Browser(), Browser()
    with two_sites(cluster, command, proxy_count=2) as sites:
        with lagging_after_visits(cluster, sites, [writer, bystander, unlucky]) as key:
            before_the_write = Browser(cookie=writer.cookie)
            check_only_the_writer_waits(cluster, sites, key, writer, bystander)
            check_on_lagging_replica(cluster, "the writer's earlier token", before_the_write.read(sites[1], key))
            check_bad_cookies_heal(sites[0], key, writer.cookie)

            check_equal("a crash", unlucky.get(sites[0], "write", id=key, body="newer", crash=1)[0], 500)
            check_equal("the read after a write and a crash", unlucky.read(sites[1], key)[0], "newer")


def run_names(command, cluster):
    writer, bystander = Browser(user=1), Browser(user=2)
    # Names in memory hold within one proxy.
    with two_sites(cluster, command, proxy_count=1) as sites:
        with lagging_after_visits(cluster, sites, [writer, bystander]) as key:
            check_only_the_writer_waits(cluster, sites, key, writer, bystander)


def tests(_postgres):
    rails = ["ruby", CLIENTS / "ruby/rails_site.rb"]
    return {
        "token.django": partial(run_tokens, python("django_site.py", "tidemark.token_middleware")),
        "token.rails": partial(run_tokens, [*rails, SNIPPETS / "tidemark.rb"]),
        "token.express": partial(run_tokens, ["node", CLIENTS / "node/express_site.js", SNIPPETS / "tidemark.js"]),
        "token.jdbc": partial(run_tokens, java("JdbcSite")),
        "name.django": partial(run_names, python("django_site.py", "tidemark_name.name_middleware")),
        "name.rails": partial(run_names, [*rails, SNIPPETS / "application_controller.rb"]),
    }
