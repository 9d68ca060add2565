#!/usr/bin/env python3
"""Measures a cold start of `auditfold lambda` and one call of 3 MB, behind an imitation of Lambda's Runtime API.

    bench/cold_start.py [--rounds 5] [--auditfold PATH]

Beside it stands what AWS's blueprint does: Python unzips each record and takes the lines out, without folding.
It fails if an event is lost, or if the call without repeats takes a second of CPU or 256 MB. It needs zstd and Linux.
"""

import argparse
import base64
import gzip
import itertools
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import logs
import measure
from measure import Cost

ROOT = Path(__file__).resolve().parent.parent
CALL_BYTES = 3 << 20
EVENTS_IN_A_RECORD = 200


@dataclass(frozen=True)
class Call:
    payload: bytes
    lines: list[str]


def call_of(log: Path) -> Call:
    """As much of the log as fills Firehose's largest buffer."""
    records: list[dict[str, str]] = []
    taken: list[str] = []
    size = 0
    with log.open() as file:
        while size < CALL_BYTES and (lines := [line[:-1] for line in itertools.islice(file, EVENTS_IN_A_RECORD)]):
            events = [
                {"id": f"{at:056}", "timestamp": at, "message": line} for at, line in enumerate(lines, len(taken))
            ]
            message = {"messageType": "DATA_MESSAGE", "logStream": "kube-apiserver-audit-0", "logEvents": events}
            zipped = gzip.compress(json.dumps(message).encode(), 6)
            records.append({"recordId": str(len(records)), "data": base64.b64encode(zipped).decode()})
            taken += lines
            size += len(zipped)
    return Call(json.dumps({"records": records}).encode(), taken)


def cold_start(auditfold: Path, call: Call, replies: list[bytes]) -> Cost:
    class RuntimeApi(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "call")
            self.send_header("Lambda-Runtime-Deadline-Ms", "4102444800000")
            self.end_headers()
            self.wfile.write(call.payload)

        def do_POST(self) -> None:
            replies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), RuntimeApi) as api:
        api.timeout = 120
        variables = {f"AWS_LAMBDA_FUNCTION_{name}": "1024" for name in ("NAME", "VERSION", "MEMORY_SIZE")}
        variables["AWS_LAMBDA_RUNTIME_API"] = f"127.0.0.1:{api.server_port}"
        started = time.monotonic()
        process = subprocess.Popen([auditfold, "lambda", "--output=gzip"], env=variables, stdout=subprocess.DEVNULL)
        try:
            api.handle_request()
            api.handle_request()
            wall_seconds = time.monotonic() - started
            peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        finally:
            process.kill()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    return Cost(usage.ru_utime + usage.ru_stime, wall_seconds, peak * 1024 / 1e6)


def unfolded_in_python(call: Call) -> Cost:
    started = time.process_time()
    for record in json.loads(call.payload)["records"]:
        events = json.loads(gzip.decompress(base64.b64decode(record["data"])))["logEvents"]
        base64.b64encode(gzip.compress("".join(event["message"] + "\n" for event in events).encode(), 2))
    return Cost(time.process_time() - started, 0, 0)


def delivered_by(reply: bytes) -> list[str]:
    data = (base64.b64decode(record["data"]) for record in json.loads(reply)["records"] if record["result"] == "Ok")
    return gzip.decompress(b"".join(data)).decode().splitlines()


def report(case: str, auditfold: Path, rounds: int, log: Path) -> Cost:
    call = call_of(log)
    replies: list[bytes] = []
    contenders = partial(cold_start, auditfold, call, replies), partial(unfolded_in_python, call)
    ours, python = measure.side_by_side(rounds, *contenders)
    records = delivered_by(replies[-1])
    if sum(json.loads(record).get("folded", {}).get("count", 1) for record in records) != len(call.lines):
        raise SystemExit(f"{case}: the records do not account for every event")
    print(
        f"| {case}: {len(call.lines)} events, {sum(map(len, call.lines)) / 1e6:.0f} MB "
        f"| {len(records)} records in a reply of {len(replies[-1]) / 1e6:.1f} MB "
        f"| {ours.cpu_seconds:.2f} s, {ours.peak_megabytes:.0f} MB | {python.cpu_seconds:.2f} s |"
    )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--auditfold", type=Path, default=ROOT / "target/release/auditfold")
    arguments = parser.parse_args()
    measured = partial(report, auditfold=arguments.auditfold, rounds=arguments.rounds)
    print("| Call | Out | auditfold: CPU, memory | Python without folding: CPU |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        steady = logs.unpack(ROOT / "recordings/steady.jsonl.zst", Path(folder, "steady"))
        measured("steady", log=logs.write(Path(folder, "log"), logs.repeated(steady, 5)))
        distinct = logs.write(Path(folder, "log"), logs.without_repeats(logs.repeated(steady, 5)))
        worst = measured("no repeats", log=distinct)
    if worst.cpu_seconds >= 1 or worst.peak_megabytes >= 256:
        raise SystemExit("a cold start and a call without repeats must take under a second of CPU and 256 MB")


if __name__ == "__main__":
    main()
