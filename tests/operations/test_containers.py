"""The chart, the sidecar example and the Compose file. With no container engine, their commands run as processes."""

import json
import os
import secrets
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import yaml
from cluster import HOST
from harness import DEPLOY, REQUEST_SECONDS, WithCluster, free_port
from processes import TIDEMARK, Failure, output_of

API_START_SECONDS = 240
CHART = str(DEPLOY / "helm/tidemark")
SIDECAR = list(yaml.safe_load_all((DEPLOY / "kubernetes/sidecar.yaml").read_text()))
LEAST = {"source": "mysql://app@db/shop", "passwordSecret": {"name": "shop-database"}}
# The Prometheus Operator's own definition is not at hand, so this one takes any fields.
POD_MONITOR_KIND = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podmonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: PodMonitor, plural: podmonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def of_kind(objects: list[Any], kind: str) -> list[Any]:
    return [each for each in objects if each["kind"] == kind]


class Containers(WithCluster):
    api_url: str
    api_process: subprocess.Popen[str]
    api_log: Path
    token = secrets.token_hex()
    api: urllib.request.OpenerDirector

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        port, etcd_port = free_port(), free_port()
        etcd = f"http://{HOST}:{etcd_port}"
        peers = f"http://{HOST}:{free_port()}"
        cls.serve(
            ["etcd", f"--data-dir={cls.folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={etcd}"]
            + [f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peers}", f"--initial-cluster=default={peers}"]
            + [f"--initial-advertise-peer-urls={peers}"],
            etcd_port,
            "/health",
        )
        (cls.folder / "tokens.csv").write_text(f"{cls.token},test,1,system:masters\n")
        cls.api_url = f"https://{HOST}:{port}"
        key, certificate = cls.cluster.key, cls.cluster.certificate
        signer = cls.folder / "signer.key"
        output_of(["openssl", "genrsa", "-out", str(signer)])
        cls.api_process, cls.api_log = cls.start(
            ["kube-apiserver", f"--etcd-servers={etcd}", f"--bind-address={HOST}", f"--secure-port={port}"]
            + [
                f"--advertise-address={HOST}",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.0.0.0/24",
            ]
            + [
                f"--tls-cert-file={certificate}",
                f"--tls-private-key-file={key}",
                f"--token-auth-file={cls.folder}/tokens.csv",
            ]
            + [f"--service-account-key-file={signer}", f"--service-account-signing-key-file={signer}"]
            + [f"--service-account-issuer={cls.api_url}", "--disable-admission-plugins=ServiceAccount"]
        )
        trust = ssl.create_default_context(cafile=Path(cls.cluster.folder, "ca.crt"))
        cls.api = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        cls.await_api("/readyz")
        cls.call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", yaml.safe_load(POD_MONITOR_KIND))
        cls.await_api("/apis/monitoring.coreos.com/v1/podmonitors")

    @classmethod
    def call(cls, path: str, body: Any = None) -> None:
        """Raises Failure if the API server refuses it, or warns."""
        headers = {"Authorization": f"Bearer {cls.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(cls.api_url + path, json.dumps(body).encode() if body else None, headers)
        try:
            with cls.api.open(request, timeout=REQUEST_SECONDS) as reply:
                if reply.headers["Warning"]:
                    raise Failure(reply.headers["Warning"])
        except urllib.error.HTTPError as refusal:
            raise Failure(refusal.read().decode()) from None

    @classmethod
    def await_api(cls, path: str) -> None:
        deadline = time.monotonic() + API_START_SECONDS
        while True:
            try:
                return cls.call(path)
            except (Failure, OSError) as error:
                if cls.api_process.poll() is not None or time.monotonic() > deadline:
                    raise Failure(f"{path}: {error}\n{cls.api_log.read_text()[-2000:]}") from None
            time.sleep(0.2)

    def create(self, objects: list[Any]) -> None:
        """In a new namespace that enforces the restricted Pod Security Standard. Each Deployment's pod is made too."""
        name = secrets.token_hex(4)
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        pods = [
            {"apiVersion": "v1", "kind": "Pod", "metadata": each["metadata"], "spec": each["spec"]["template"]["spec"]}
            for each in of_kind(objects, "Deployment")
        ]
        for each in objects + pods:
            group = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
            self.call(f"{group}/namespaces/{name}/{each['kind'].lower()}s?fieldValidation=Strict", each)

    def helm(self, command: list[str], values: Any) -> str:
        file = self.folder / "values.json"
        file.write_text(json.dumps(values))
        return output_of(["helm", *command, CHART, f"--values={file}", "--kubeconfig", os.devnull])

    def render(self, values: Any) -> list[Any]:
        self.helm(["lint", "--strict"], values)
        return [each for each in yaml.safe_load_all(self.helm(["template", "shop"], values)) if each]

    def command_of(self, objects: list[Any], pod: Any, container: Any) -> list[str]:
        """Puts the container's volumes in a folder, and its paths under that. Every Secret holds the password."""
        root = tempfile.mkdtemp(dir=self.folder)
        mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}

        def moved(text: str) -> str:
            for top in {path.split("/")[1] for path in mounts.values()}:
                text = text.replace(f"/{top}/", f"{root}/{top}/")
            return text

        maps = {each["metadata"]["name"]: each["data"] for each in of_kind(objects, "ConfigMap")}
        for volume in pod["volumes"]:
            folder = Path(moved(mounts[volume["name"]]))
            folder.mkdir(parents=True)
            files = maps[volume["configMap"]["name"]] if "configMap" in volume else {}
            for name, text in ({"password": self.cluster.password} if "secret" in volume else files).items():
                (folder / name).write_text(moved(text))
        variables = [f"{each['name']}={moved(each['value'])}" for each in container["env"]]
        return ["env", *variables, TIDEMARK, *container["args"]]

    def test_the_chart_with_the_least_values(self) -> None:
        objects = self.render(LEAST)
        self.assertEqual(
            {each["kind"] for each in objects}, {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
        )
        self.assertEqual(of_kind(objects, "Service")[0]["spec"]["ports"][0]["port"], 3306)
        self.create(objects)

    def test_the_chart_with_everything_runs_a_proxy_and_a_relay(self) -> None:
        config = {
            "users": [{"name": "jobs", "password_file": "/secrets/jobs/password"}],
            "reads": {"wait": "${WAIT}"},
            "limits": {"clients": 5_000_000},
            "outbox": {"kafka": {"bootstrap.servers": f"{HOST}:{self.cluster.admin_port}"}},
        }
        objects = self.render(
            LEAST
            | {"source": self.source, "replicas": self.replicas, "config": config, "secrets": ["jobs"]}
            | {"env": [{"name": "WAIT", "value": "1s"}], "shutdown": {"delaySeconds": 1}, "podAnnotations": {"a": "b"}}
            | {"relay": {"enabled": True}, "podMonitor": {"enabled": True, "labels": {"release": "monitoring"}}}
        )
        self.create(objects)
        proxy, relay = [each["spec"]["template"] for each in of_kind(objects, "Deployment")]
        selector = of_kind(objects, "Service")[0]["spec"]["selector"].items()
        self.assertEqual([selector <= pod["metadata"]["labels"].items() for pod in (proxy, relay)], [True, False])
        self.assert_proxies(self.command_of(objects, proxy["spec"], proxy["spec"]["containers"][0]))

        container = relay["spec"]["containers"][0]
        command, http = self.command_of(objects, relay["spec"], container), free_port()
        output_of([*command, "--create-table"])
        self.serve([*command, f"--http={http}"], http, container["readinessProbe"]["httpGet"]["path"])

    def test_the_chart_refuses_unsafe_and_misspelt_values(self) -> None:
        mistakes: list[tuple[Any, str]] = [
            ({"source": ""}, "source"),
            ({"source": "mysql://app:secret@db/shop"}, "source"),
            ({"replicaCount": 3}, "replicaCount"),
            ({"config": {"listen": ":1"}}, "listen"),
            ({"config": {"sessions": {"store": "memory"}}}, "single proxy"),
        ]
        for values, cause in mistakes:
            with self.subTest(values), self.assertRaisesRegex(Failure, cause):
                self.helm(["template", "shop"], LEAST | values)

    def test_the_api_server_refuses_a_misspelt_field(self) -> None:
        with self.assertRaisesRegex(Failure, "unknown field"):
            self.create(json.loads(json.dumps(SIDECAR).replace("restartPolicy", "restartPolcy")))

    def test_the_sidecar(self) -> None:
        self.create(SIDECAR)
        pod = of_kind(SIDECAR, "Deployment")[0]["spec"]["template"]["spec"]
        command = self.command_of(SIDECAR, pod, pod["initContainers"][0])
        self.assert_proxies([*command, f"--source={self.source}", f"--replica={','.join(self.replicas)}"])

    def test_the_compose_file(self) -> None:
        compose = ["docker-compose", f"--file={DEPLOY}/compose/compose.yaml", "config"]
        self.assertNotEqual(
            subprocess.run(["env", "DB_PASSWORD=", *compose], capture_output=True, check=False).returncode, 0
        )
        services = yaml.safe_load(output_of(["env", f"DB_PASSWORD={self.cluster.password}", *compose]))["services"]
        for service in services.values():
            self.assertTrue(all(Path(volume["source"]).is_file() for volume in service.get("volumes", [])))
            self.assertTrue(all(port["host_ip"] == HOST for port in service.get("ports", [])))
        output_of(["promtool", "check", "config", "--syntax-only", f"{DEPLOY}/compose/prometheus.yaml"])
        here = {"TIDEMARK_SOURCE": self.source, "TIDEMARK_REPLICAS": ",".join(self.replicas)}
        variables = [f"{name}={value}" for name, value in (services["tidemark"]["environment"] | here).items()]
        self.assert_proxies(["env", *variables, TIDEMARK, "run"])
