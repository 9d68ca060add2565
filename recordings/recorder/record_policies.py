#!/usr/bin/env python3
"""Sends the same requests to one kube-apiserver for each Policy in same-requests/, and keeps the logs.

Needs etcd, kube-apiserver, openssl and zstd on the PATH.
"""

import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from cluster import Client, Json, cluster

FOLDER = Path(__file__).resolve().parent.parent / "same-requests"
# Clients may choose the audit ID, which pairs the events of two servers.
ID_PREFIX = "same-request-"
USERS = {
    "alice": "developers,system:masters",
    "bob": "developers",
    "system:node:one": "system:nodes,system:masters",
    "system:kube-scheduler": "system:masters",
    "system:serviceaccount:shop:operator": "system:serviceaccounts,system:masters",
}
MERGE = {"Content-Type": "application/merge-patch+json"}
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
OWNER = [{"manager": "earlier", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {}}]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: object = None
    headers: dict[str, str] = field(default_factory=dict)


def named(name: str, **metadata: object) -> Json:
    return {"metadata": {"name": name, **metadata}}


def prepare(admin: Client) -> None:
    for namespace in ["shop", "bank"]:
        admin.call("POST", "/api/v1/namespaces", named(namespace))
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    definition = named("widgets.example.com") | {"spec": spec}
    admin.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    time.sleep(5)  # A new definition takes a moment to apply.


def in_namespace(namespace: str) -> Iterator[Request]:
    core = f"/api/v1/namespaces/{namespace}"
    yield Request("GET", core)
    yield Request("GET", f"{core}/status")
    for name in ["lock", "settings"]:
        yield Request("POST", f"{core}/configmaps", named(name))
        yield Request("PUT", f"{core}/configmaps/{name}", named(name, managedFields=OWNER) | {"data": {"a": "b"}})
        yield Request("PATCH", f"{core}/configmaps/{name}", named(name, managedFields=OWNER), MERGE)
        yield Request("GET", f"{core}/configmaps?fieldSelector=metadata.name%3D{name}")
    yield Request("GET", f"{core}/configmaps")
    yield Request("GET", f"{core}/configmaps", headers=TABLE)
    yield Request("DELETE", f"{core}/configmaps/lock", {"kind": "DeleteOptions", "apiVersion": "v1"})
    yield Request("DELETE", f"{core}/configmaps")
    yield Request("GET", f"{core}/secrets/absent")
    pod = named("web") | {"spec": {"containers": [{"name": "web", "image": "web"}]}}
    yield Request("POST", f"{core}/pods", pod)
    yield Request("GET", f"{core}/pods/web")
    yield Request("GET", f"{core}/pods/web/log")
    yield Request("PATCH", f"{core}/pods/web/status", {"status": {"message": "waiting"}}, MERGE)
    yield Request("POST", f"{core}/pods/web/eviction", named("web") | {"apiVersion": "policy/v1", "kind": "Eviction"})
    widgets = f"/apis/example.com/v1/namespaces/{namespace}/widgets"
    widget = named("gear") | {"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"managedFields": "mine"}}
    yield Request("POST", widgets, widget)
    yield Request("PATCH", f"{widgets}/gear/status", {"status": {"ready": True}}, MERGE)
    yield Request("GET", widgets)
    yield Request("DELETE", f"{widgets}/gear")
    yield Request("GET", f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/absent")
    yield Request("GET", f"/apis/apps/v1/namespaces/{namespace}/deployments")


def requests() -> Iterator[Request]:
    yield from in_namespace("shop")
    yield from in_namespace("bank")
    yield Request("GET", "/api/v1/pods")
    yield Request("POST", "/api/v1/namespaces?dryRun=All", named("shop"))
    yield Request("POST", "/api/v1/nodes", named("one", namespace="shop"))
    yield Request("PATCH", "/api/v1/nodes/one/status", {"status": {"phase": "Running"}}, MERGE)
    yield Request("GET", "/api/v1/nodes?watch=true&timeoutSeconds=1&fieldSelector=metadata.name%3Done")
    yield Request("DELETE", "/api/v1/nodes/one")
    yield Request("GET", "/api/v1/namespaces/shop/pods", headers={"Impersonate-User": "system:kube-scheduler"})
    for path in ["/healthz", "/healthz/ping?verbose", "/%68ealthz", "/version", "/version/", "/api", "/apis/apps/v1"]:
        yield Request("GET", path)
    yield Request("POST", "/version", {})


def record(policy: Path) -> None:
    tokens = {name: secrets.token_hex(16) for name in USERS}
    rows = "".join(f'{tokens[name]},{name},{name},"{groups}"\n' for name, groups in USERS.items())
    with tempfile.TemporaryDirectory() as folder:
        with cluster(Path(folder), policy, rows) as admin:
            prepare(admin)
            # The last two are an anonymous caller and a failed login.
            for caller, token in enumerate([*tokens.values(), "", "wrong"]):
                client = replace(admin, token=token, user_agent="recorder")
                for number, request in enumerate(requests()):
                    headers = request.headers | {"Audit-ID": f"{ID_PREFIX}{caller}-{number}"}
                    client.send(request.method, request.path, request.body, headers)
        lines = (Path(folder) / "audit.log").read_text().splitlines(keepends=True)
    ours = "".join(line for line in lines if f'"auditID":"{ID_PREFIX}' in line)
    log = policy.with_name(policy.name.replace("policy.yaml", "jsonl.zst"))
    subprocess.run(["zstd", "-19", "-qf", "-o", log], input=ours.encode(), check=True)


if __name__ == "__main__":
    for path in sorted(FOLDER.glob("*.policy.yaml")):
        record(path)
