"""Runs `auditfold serve` between clients that post a log and a destination that discards it."""

import http.client
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

LOOPBACK = "127.0.0.1"


class Discard(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


def bodies(log: Path, size: int) -> Iterator[bytes]:
    """The log in runs of whole lines, each of `size` bytes or just under."""
    rest = b""
    with log.open("rb") as file:
        while read := file.read(size - len(rest)):
            lines, _, rest = (rest + read).rpartition(b"\n")
            yield lines + b"\n"


def post(port: int, body: bytes) -> None:
    """Tries again as Vector does, while the sidecar is starting or busy."""
    for _ in range(600):
        connection = http.client.HTTPConnection(LOOPBACK, port)
        try:
            connection.request("POST", "/", body, {"Content-Type": "text/plain"})
            if connection.getresponse().status == 200:
                return
        except ConnectionError:
            pass
        finally:
            connection.close()
        time.sleep(0.1)
    raise SystemExit("the sidecar did not take a body")


def peak_megabytes(auditfold: Path, policy: str, batches: Iterable[bytes], clients: int) -> float:
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder, HTTPServer((LOOPBACK, 0), Discard) as destination:
        threading.Thread(target=destination.serve_forever, daemon=True).start()
        Path(folder, "policy.toml").write_text(policy)
        addresses = ["--listen", f"{LOOPBACK}:{port}", "--forward", f"http://{LOOPBACK}:{destination.server_port}"]
        command = [str(auditfold), "serve", "--policy", "policy.toml", "--state-dir", "state", *addresses]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as sidecar:
            try:
                with ThreadPoolExecutor(clients) as pool:
                    list(pool.map(partial(post, port), batches))
                status = Path(f"/proc/{sidecar.pid}/status").read_text()
            finally:
                sidecar.terminate()
        destination.shutdown()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
