"""Runs etcd and kube-apiserver on loopback, and talks to them."""

import contextlib
import http.client
import json
import secrets
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Json = dict[str, Any]
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Answer:
    code: int
    audit_id: str
    body: Json


@dataclass(frozen=True)
class Client:
    port: int
    tls: ssl.SSLContext
    token: str
    user_agent: str = "kubectl/v1.34.3 (linux/amd64)"
    address: str = LOOPBACK

    def send(self, method: str, path: str, body: object, headers: dict[str, str]) -> tuple[int, str, bytes]:
        """Returns the status, the audit ID and the body. A client without a token is anonymous."""
        connection = http.client.HTTPSConnection(
            LOOPBACK, self.port, context=self.tls, source_address=(self.address, 0), timeout=60
        )
        credentials = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers = {"User-Agent": self.user_agent, "Content-Type": "application/json"} | credentials | headers
        with contextlib.closing(connection):
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.headers["Audit-Id"], response.read()

    def call(self, method: str, path: str, body: object = None, kind: str = "json", expect: int = 0) -> Answer:
        """Fails unless the status is `expect`, or a success if that is not given."""
        code, audit_id, content = self.send(method, path, body, {"Content-Type": f"application/{kind}"})
        answer = Answer(code, audit_id, json.loads(content))
        if answer.code != expect and (expect or answer.code >= 300):
            raise RuntimeError(f"{method} {path}: {answer.code} {answer.body.get('message')}")
        return answer

    def service_account(self, namespace: str, name: str, address: str) -> "Client":
        """Creates an account that may do anything, and returns a client that holds its token."""
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.call("POST", accounts, {"metadata": {"name": name}})
        binding = {
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
        }
        self.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
        token = self.call("POST", f"{accounts}/{name}/token", {"spec": {}}).body["status"]["token"]
        return replace(self, token=token, user_agent=f"{name}/v1.0.0 (linux/amd64)", address=address)


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def cluster(folder: Path, audit_policy: Path, users: str = "") -> Iterator[Client]:
    """Yields an administrator. The audit log is `audit.log` in `folder`. `users` are more rows for the token file."""
    clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(16), folder / "accounts.key"
    (folder / "tokens.csv").write_text(f"{token},admin@example.com,admin,system:masters\n{users}")
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    etcd = [
        "etcd",
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    apiserver = [
        "kube-apiserver",
        f"--etcd-servers={clients}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port}",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/24",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--disable-admission-plugins=ServiceAccount",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        f"--audit-policy-file={audit_policy}",
        f"--audit-log-path={folder / 'audit.log'}",
    ]
    with running(etcd, folder / "etcd.log"), running(apiserver, folder / "apiserver.log") as server:
        yield wait_for_admin(server, folder, port, token)


class DidNotStart(RuntimeError):
    pass


def wait_for_admin(server: subprocess.Popen[bytes], folder: Path, port: int, token: str) -> Client:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        time.sleep(0.25)
        with contextlib.suppress(OSError, RuntimeError):
            admin = Client(port, ssl.create_default_context(cafile=folder / "apiserver.crt"), token)
            admin.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin")
            return admin
    raise DidNotStart("kube-apiserver did not start:\n" + (folder / "apiserver.log").read_text()[-2000:])
