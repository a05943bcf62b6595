"""Runs one peer in this process: peers.py PEER MODEL INPUT.npy THREADS

It prints a JSON line once it has its first result. Then it times the network for each number of
seconds that it reads, and prints the median.
"""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[], list[Any]]
# Importing is apart from loading, so that Python's share of the start can be told from the peer's.
Load = Callable[[Path, Any, int], Run]


class NotApplicableError(Exception):
    pass


def import_onnxruntime() -> Load:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    def load(model: Path, picture: Any, threads: int) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        feed = {session.get_inputs()[0].name: picture}
        return lambda: session.run(None, feed)

    return load


def import_openvino(float32: bool) -> Load:
    # With its telemetry package out of reach, OpenVINO reports to nobody.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    def load(model: Path, picture: Any, threads: int) -> Run:
        core = openvino.Core()
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        # The latency hint would leave out the second thread of each core.
        settings["ENABLE_HYPER_THREADING"] = True
        if float32:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        elif core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.f32:
            raise NotApplicableError("its default is float32 on this CPU")
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.set_input_tensor(openvino.Tensor(picture))

        def run() -> list[Any]:
            request.infer(share_outputs=True)
            return [tensor.data for tensor in request.output_tensors]

        return run

    return load


def import_ncnn() -> Load:
    import ncnn

    def load(model: Path, picture: Any, threads: int) -> Run:
        net = ncnn.Net()
        net.opt.num_threads = threads
        net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        if net.load_param(str(model)) or net.load_model(str(model.with_suffix(".bin"))):
            raise RuntimeError("the converted model does not load")
        image = ncnn.Mat(picture[0]).clone()
        names = sorted(net.output_names())

        def run() -> list[Any]:
            with net.create_extractor() as extractor:
                extractor.input(net.input_names()[0], image)
                results = [extractor.extract(name) for name in names]
            if any(status for status, _ in results):
                raise RuntimeError("the converted model does not run")
            return [output for _, output in results]

        return run

    return load


def import_opencv() -> Load:
    import cv2

    def load(model: Path, picture: Any, threads: int) -> Run:
        cv2.setNumThreads(threads)
        net = cv2.dnn.readNetFromONNX(str(model))
        names = net.getUnconnectedOutLayersNames()

        def run() -> list[Any]:
            net.setInput(picture)
            return list(net.forward(names))

        return run

    return load


IMPORTERS: dict[str, Callable[[], Load]] = {
    "onnxruntime": import_onnxruntime,
    "openvino": partial(import_openvino, float32=True),
    "ncnn": import_ncnn,
    "opencv": import_opencv,
    "openvino-default": partial(import_openvino, float32=False),
}


def peak_memory_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def median_ms(run: Run, seconds: float) -> float:
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main(peer: str, model: str, picture: str, threads: str) -> None:
    # Some peers print as they load, so replies take a copy of the stream.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    reply = partial(print, file=replies)
    pixels, load = np.load(picture), IMPORTERS[peer]()
    imported_mb, start = peak_memory_mb(), time.perf_counter()
    try:
        run = load(Path(model), pixels, int(threads))
        outputs = run()
    except NotApplicableError:
        return reply(json.dumps({"not_applicable": True}))
    first = {
        "load_and_run_ms": 1000 * (time.perf_counter() - start),
        "peak_memory_mb": peak_memory_mb(),
        "imported_mb": imported_mb,
        "fingerprint": sum(float(np.abs(np.array(output)).mean()) for output in outputs),
    }
    reply(json.dumps(first))
    for line in sys.stdin:
        reply(json.dumps({"latency_ms": median_ms(run, float(line))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
