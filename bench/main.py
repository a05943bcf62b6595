"""Times oncelook beside ONNX Runtime, OpenVINO, ncnn and OpenCV, in turns, and prints Markdown."""

import argparse
import json
import os
import platform
import re
import sys
from importlib.metadata import packages_distributions, version
from pathlib import Path

import footprint
import latency
from models import SUITES, Size, Store
from report import Row
from runners import Setup

BUILD = Path(__file__).resolve().parent.parent / "build"


def parse_size(text: str) -> Size:
    match = re.fullmatch(r"([1-9]\d*)(?:x([1-9]\d*))?", text)
    if not match or any(int(side) % 32 for side in match.groups("32")):
        raise argparse.ArgumentTypeError("N or WxH is needed, in multiples of 32")
    return int(match[1]), int(match[2] or match[1])


def parse_count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("1 or more is needed")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    suites = "\n".join(f"  {name}: {', '.join(models)}" for name, models in SUITES.items())
    parser = argparse.ArgumentParser(
        "bench/run",
        description=__doc__,
        epilog=f"suites:\n{suites}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--models", nargs="+", help="suites and models (darknet onnx; yolov3 yolov8n for footprint)"
    )
    add("--threads", type=parse_count, default=len(os.sched_getaffinity(0)), help="(every CPU)")
    add("--size", type=parse_size, help="N or WxH, for every runtime (each model's own)")
    add("--rounds", type=parse_count, default=3, help="turns for each runtime (%(default)s)")
    add("--seconds", type=float, default=0.3, help="the length of a turn (%(default)s)")
    add("--footprint", action="store_true", help="measure memory, start-up and whole processes")
    add(
        "--data",
        type=Path,
        default=os.environ.get("ONCELOOK_TEST_DATA"),
        help="the folder with coco/images and models/{cfg,darknet,onnx} ($ONCELOOK_TEST_DATA)",
    )
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add("--binary", type=Path, default=os.environ.get("ONCELOOK_BINARY", BUILD / "oncelook"))
    add("--cache", type=Path, default=BUILD / "bench" / "models", help="for the prepared models")
    add("--python", help="an interpreter that has the peers, instead of installing them")
    add("--yolo", type=Path, default=Path(sys.executable).with_name("yolo"), help="Ultralytics'")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the models and pictures with --data or ONCELOOK_TEST_DATA")
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} is missing: build it with scripts/quickstart")
    return arguments


def describe_machine() -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ["onnxruntime", "openvino", "ncnn", *packages_distributions()["cv2"][:1]]
    return {
        "cpu": cpu[1] if cpu else platform.machine(),
        "peers": ", ".join(f"{package} {version(package)}" for package in packages),
    }


def main() -> None:
    arguments = parse_arguments()
    default = ["yolov3", "yolov8n"] if arguments.footprint else ["darknet", "onnx"]
    asked = ",".join(arguments.models or default).split(",")
    names = dict.fromkeys(name for item in asked for name in SUITES.get(item, [item]))
    store = Store(arguments.data.resolve(), arguments.cache.resolve())
    setup = Setup(arguments.binary.resolve(), store, arguments.threads, arguments.rounds)

    rows: list[Row] = []
    for model in [store.prepare(name, arguments.size) for name in names]:
        print(f"{len(rows) + 1}/{len(names)} {model.name}", file=sys.stderr)
        if arguments.footprint:
            rows.append(footprint.measure(setup, model, arguments.yolo.absolute()))
        else:
            rows.append(latency.measure(setup, model, arguments.seconds))

    machine = describe_machine()
    print(
        f"{machine['cpu']}; threads: {setup.threads}; rounds: {setup.rounds}; {machine['peers']}\n"
    )
    print(footprint.markdown(rows) if arguments.footprint else latency.markdown(rows))
    if arguments.json:
        result = {**machine, "threads": setup.threads, "rounds": setup.rounds, "models": rows}
        if not arguments.footprint:
            result["geometric_means"] = latency.geometric_means(rows)
        arguments.json.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
