#!/usr/bin/env python3
"""Starts a kube-apiserver with an audit Policy, and prints `starts`, `warns` or `refuses`.

Needs etcd, kube-apiserver and openssl on the PATH.
"""

import sys
import tempfile
from pathlib import Path

from cluster import DidNotStart, cluster


def verdict(policy: Path) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            with cluster(folder, policy):
                said = (folder / "apiserver.log").read_text()
                return "warns" if "Audit policy contains errors" in said else "starts"
        except DidNotStart:
            if "loading audit policy file" not in (folder / "apiserver.log").read_text():
                raise
            return "refuses"


if __name__ == "__main__":
    print(verdict(Path(sys.argv[1])))
