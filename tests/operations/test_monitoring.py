"""The dashboard and the alerts, against a real Prometheus that scrapes a proxy under load and a relay."""

import json
import re
import subprocess
import urllib.parse
from typing import Any

import yaml
from cluster import HOST
from harness import DEPLOY, WithCluster, free_port, get
from processes import ROOT, TIDEMARK, output_of, wait_until

ALERTS = DEPLOY / "prometheus/alerts.yaml"
ALERT_TESTS = ROOT / "tests/operations/alerts_test.yaml"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
SELECTOR = re.compile(r"\b(?:tidemark_\w+|up\b)(?:\{[^}]*\})?")
VARIABLES = {"$job": "tidemark", "$instance": ".*", "$relay_job": ".*", "$__rate_interval": "1m"}


def as_grafana_sends(expression: str) -> str:
    for name, value in VARIABLES.items():
        expression = expression.replace(name, value)
    return expression


class Monitoring(WithCluster):
    prometheus: int
    targets: dict[str, int]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.targets = {"tidemark": free_port(), "tidemark-relay": free_port()}
        port, http, relay_http = cls.cluster.proxy_port, *cls.targets.values()
        source = f"--source={cls.cluster.url(cls.cluster.source_port)}"
        replicas = [f"--replica={replica}" for replica in cls.replicas]
        cls.serve([TIDEMARK, "run", source, *replicas, f"--listen={port}", f"--http={http}"], http, "/readyz")
        cls.start([TIDEMARK, "verify", cls.cluster.url(port), "--operations=0", "--duration=3m", "--think=10ms"])
        # No broker is needed for the relay's series.
        relay = [TIDEMARK, "relay", source, f"--set=outbox.kafka.bootstrap.servers={HOST}:{cls.cluster.admin_port}"]
        output_of([*relay, "--create-table"])
        cls.serve([*relay, f"--http={relay_http}"], relay_http, "/livez")

        jobs = [{"job_name": job, "static_configs": [{"targets": [f"{HOST}:{at}"]}]} for job, at in cls.targets.items()]
        # A scrape that outlasts the interval fails, and hides every series until the next.
        intervals = {"scrape_interval": "5s", "evaluation_interval": "1s"}
        config = cls.folder / "prometheus.yaml"
        config.write_text(yaml.dump({"global": intervals, "rule_files": [str(ALERTS)], "scrape_configs": jobs}))
        cls.prometheus = free_port()
        options = [f"--storage.tsdb.path={cls.folder}/data", f"--web.listen-address={HOST}:{cls.prometheus}"]
        cls.serve(["prometheus", f"--config.file={config}", *options], cls.prometheus, "/-/ready")
        for series in ('tidemark_statements_total{role="replica"}', 'tidemark_statements_total{role="source"}'):
            wait_until("the load shows", lambda: bool(cls.query(f"rate({series}[1m]) > 0")))
        wait_until("the relay shows", lambda: bool(cls.query("rate(tidemark_outbox_published_total[1m])")))

    @classmethod
    def query(cls, expression: str) -> Any:
        reply = get(cls.prometheus, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        return json.loads(reply)["data"]["result"]

    def assert_series_exist(self, expression: str) -> None:
        selectors = SELECTOR.findall(expression)
        self.assertTrue(selectors)
        labels: set[str] = set()
        for selector in selectors:
            series = self.query(selector)
            self.assertTrue(series, f"no series is {selector}")
            labels.update(*(each["metric"] for each in series))
        for grouping in re.findall(r"\bby \(([^)]*)\)", expression):
            self.assertLessEqual(set(grouping.split(", ")), labels)

    def test_every_panel_shows_a_number(self) -> None:
        targets = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
        self.assertTrue(targets)
        for target in targets:
            expression = as_grafana_sends(target["expr"])
            with self.subTest(expression):
                self.assert_series_exist(expression)
                series = self.query(expression)
                self.assertTrue([each for each in series if each["value"][1] != "NaN"])
                self.assertLessEqual(set(re.findall(r"{{(\w+)}}", target["legendFormat"])), set(series[0]["metric"]))

    def test_every_variable_has_values(self) -> None:
        for variable in DASHBOARD["templating"]["list"][1:]:
            selector, label = as_grafana_sends(variable["query"]).removeprefix("label_values(")[:-1].rsplit(", ", 1)
            self.assertIn(label, self.query(selector)[0]["metric"])

    def test_every_alert_evaluates_on_series_that_exist(self) -> None:
        def loaded() -> list[Any]:
            groups = json.loads(get(self.prometheus, "/api/v1/rules"))["data"]["groups"]
            return [rule for group in groups for rule in group["rules"]]

        wait_until("every rule has run", lambda: [rule["health"] for rule in loaded()] == ["ok"] * len(RULES))
        self.assertEqual([rule["name"] for rule in loaded() if rule["state"] == "firing"], [])
        for rule in RULES:
            with self.subTest(rule["alert"]):
                self.assert_series_exist(rule["expr"])

    def test_promtool_accepts_the_metrics(self) -> None:
        for port in self.targets.values():
            subprocess.run(["promtool", "check", "metrics"], input=get(port, "/metrics"), text=True, check=True)

    def test_each_alert_fires_when_it_should(self) -> None:
        output_of(["promtool", "test", "rules", str(ALERT_TESTS)])
        tested = {test["alert_rule_test"][0]["alertname"] for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"]}
        self.assertEqual(tested, {rule["alert"] for rule in RULES})
