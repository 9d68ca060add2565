"""Fluent Bit pipelines that differ only in their filter."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure

Section = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent

MODULE = ROOT / "guest/prebuilt/auditfold.wasm"
LUA: Section = {"name": "lua", "script": str(ROOT / "bench/peers/dedupe.lua"), "call": "dedupe"}
TICKS: Section = {"name": "dummy", "tag": "audit", "dummy": '{"auditfold":"tick","copies":250}', "copies": 250}
TICKS |= {"interval_nsec": 999_999_999}


def wasm(module: Path) -> Section:
    return {"name": "wasm", "wasm_path": str(module), "function_name": "auditfold", "accessible_paths": ".,state"}


@dataclass(frozen=True)
class FluentBit:
    program: str
    folder: Path

    def with_module(self, log: Path, module: Path = MODULE) -> measure.Cost:
        return measure.run(self._prepare(log, wasm(module), exit_on_eof=True), self.folder)

    def with_lua(self, log: Path) -> measure.Cost:
        return measure.run(self._prepare(log, LUA, exit_on_eof=True), self.folder)

    def fold_to_the_end(self, log: Path) -> Path:
        """Runs until the last count is out, which the timed runs do not wait for. Returns the output."""
        command = self._prepare(log, wasm(MODULE), exit_on_eof=False)
        (self.folder / "auditfold.toml").write_text('release_after = "3s"\n')
        with log.open("rb") as lines:
            done = (f"auditfold_events_in_total {sum(1 for _ in lines)}\n", "auditfold_pending_counts 0\n")
        metrics, deadline = self.folder / "state/metrics.prom", time.monotonic() + 600
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as shipper:
            while not (metrics.exists() and all(line in metrics.read_text() for line in done)):
                if shipper.poll() is not None or time.monotonic() > deadline:
                    break
                time.sleep(0.2)
            shipper.terminate()
        return self.folder / "out.jsonl"

    def _prepare(self, log: Path, the_filter: Section, exit_on_eof: bool) -> measure.Command:
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "state").mkdir(parents=True)
        tail: Section = {"name": "tail", "tag": "audit", "path": str(log), "read_from_head": "on"}
        tail |= {"file_cache_advise": "off"}
        tail |= {"buffer_chunk_size": "256K", "buffer_max_size": "64M", "exit_on_eof": "on" if exit_on_eof else "off"}
        output: Section = {"name": "file", "match": "audit", "file": "out.jsonl"}
        if the_filter is LUA:
            inputs, output = [tail | {"parser": "json"}], output | {"format": "plain"}
        else:
            inputs, output = [TICKS, tail], output | {"format": "template", "template": "{log}"}
        config = {
            "service": {"flush": 1, "grace": 1, "log_level": "warn", "json.escape_unicode": "off"},
            "parsers": [{"name": "json", "format": "json"}],
            "pipeline": {"inputs": inputs, "filters": [the_filter | {"match": "audit"}], "outputs": [output]},
        }
        # JSON is YAML.
        (self.folder / "fluent-bit.yaml").write_text(json.dumps(config))
        return [self.program, "-c", "fluent-bit.yaml"]
