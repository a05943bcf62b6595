"""Starts oncelook and the peers, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models import Prepared, Store

# The float32 peers, among which the fastest is found.
PEERS = {
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ncnn": "ncnn",
    "opencv": "OpenCV",
}
NARROW_PEERS = {"openvino-default": "OpenVINO, 16-bit default"}


class PeerError(Exception):
    pass


def run_timed(command: Sequence[object], **options: Any) -> tuple[float, str]:
    """The milliseconds from the start of a process to its end, and its output."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    result = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    milliseconds = 1000 * (time.perf_counter() - start)
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{result.stderr}")
    return milliseconds, result.stdout


@dataclass
class Setup:
    binary: Path
    store: Store
    threads: int
    rounds: int

    def command(self, name: str, model: Prepared, *flags: object) -> list[object]:
        size = "{}x{}".format(*model.size)
        return [
            self.binary,
            name,
            "-m",
            model.ours,
            "--imgsz",
            size,
            "--threads",
            self.threads,
            *flags,
        ]

    def bench(self, model: Prepared, *flags: object) -> dict[str, Any]:
        return dict(json.loads(run_timed(self.command("bench", model, *flags, "--json", "-"))[1]))

    @contextmanager
    def peer(self, name: str, model: Prepared) -> Iterator["Peer"]:
        try:
            file = self.store.ncnn(model) if name == "ncnn" else model.onnx
        except subprocess.CalledProcessError as error:
            raise PeerError(f"{error.cmd[0]} failed") from error
        script = Path(__file__).with_name("peers.py")
        command = [
            sys.executable,
            str(script),
            name,
            str(file),
            str(model.picture),
            str(self.threads),
        ]
        pipe = subprocess.PIPE
        with tempfile.NamedTemporaryFile() as log:
            start = time.perf_counter()
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, text=True
            ) as process:
                yield Peer(process, Path(log.name), start)


class Peer:
    """A peer that has loaded its model and given its first result."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path, start: float) -> None:
        self.process, self.log = process, log
        self.first = self.reply()
        self.first["first_result_ms"] = 1000 * (time.perf_counter() - start)

    def reply(self) -> dict[str, float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            lines = self.log.read_text(errors="replace").strip("> \n").splitlines() or [
                "it crashed"
            ]
            raise PeerError(lines[-1][:200])
        return dict(json.loads(line))

    def latency_ms(self, seconds: float) -> float:
        print(seconds, file=self.process.stdin, flush=True)
        return self.reply()["latency_ms"]
