"""Times `oncelook detect --tile` beside SAHI, on a mosaic of COCO pictures, and prints Markdown."""

import argparse
import json
import os
import sys
import tempfile
import time
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from main import BUILD, parse_count
from models import Store
from report import figure, table
from runners import run_timed

MODEL = "yolov8n"
TILE = 640
OVERLAP = 0.2
CONFIDENCE = 0.25


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--side", type=parse_count, default=5, help="tiles along each side (%(default)s)")
    add("--rounds", type=parse_count, default=3, help="turns for each program (%(default)s)")
    add("--data", type=Path, default=os.environ.get("ONCELOOK_TEST_DATA"), help="as for bench/run")
    add("--binary", type=Path, default=os.environ.get("ONCELOOK_BINARY", BUILD / "oncelook"))
    add("--cache", type=Path, default=BUILD / "bench" / "models", help="for the prepared model")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("give the models and pictures with --data or ONCELOOK_TEST_DATA")
    return arguments


def write_mosaic(pictures: list[Path], tiles: int, path: Path) -> int:
    """Its side, which is returned, makes both programs cut exactly the same tiles."""
    side = TILE + (tiles - 1) * round(TILE * (1 - OVERLAP))
    count = -(-side // 480)
    parts = (cv2.resize(np.asarray(cv2.imread(str(p))), (640, 480)) for p in cycle(pictures))
    rows = [np.hstack(list(islice(parts, count))) for _ in range(count)]
    cv2.imwrite(str(path), np.vstack(rows)[:side, :side])
    return side


class Sahi:
    """SAHI over Ultralytics, with its default merging and its pass over the whole picture."""

    def __init__(self, model: Path, scratch: str) -> None:
        os.environ.update(
            YOLO_OFFLINE="true",
            YOLO_AUTOINSTALL="false",
            YOLO_VERBOSE="false",
            YOLO_CONFIG_DIR=scratch,
            ORT_DISABLE_TELEMETRY="1",
        )
        from sahi import AutoDetectionModel

        self.model = AutoDetectionModel.from_pretrained(
            "ultralytics", str(model), confidence_threshold=CONFIDENCE, device="cpu", task="detect"
        )
        self.model.perform_inference(np.zeros((TILE, TILE, 3), np.uint8))

    def run(self, picture: Path) -> tuple[float, int]:
        from sahi.predict import get_sliced_prediction

        start = time.perf_counter()
        result = get_sliced_prediction(
            str(picture), self.model, TILE, TILE, OVERLAP, OVERLAP, verbose=0
        )
        return 1000 * (time.perf_counter() - start), len(result.object_prediction_list)


def run_ours(binary: Path, model: Path, picture: Path) -> tuple[float, int]:
    flags = ["--tile", TILE, "--tile-overlap", OVERLAP, "--conf", CONFIDENCE, "--no-save"]
    milliseconds, output = run_timed(
        [binary, "detect", "-m", model, picture, *flags, "--json", "-"]
    )
    return milliseconds, len(json.loads(output)["detections"])


def main() -> None:
    arguments = parse_arguments()
    store = Store(arguments.data.resolve(), arguments.cache.resolve())
    model = store.twin(MODEL)
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(scratch, "mosaic.jpg")
        side = write_mosaic(store.pictures, arguments.side, picture)
        sahi = Sahi(model, scratch)
        rounds = []
        for number in range(arguments.rounds):
            print(f"{number + 1}/{arguments.rounds}", file=sys.stderr)
            rounds.append((run_ours(arguments.binary, model, picture), sahi.run(picture)))

    titles = ["oncelook, as a whole process", "SAHI, loaded and warmed up"]
    times = [median(turns[program][0] for turns in rounds) for program in range(2)]
    rows = [
        [title, figure(ms), figure(ms / times[0]), str(objects)]
        for title, ms, (_, objects) in zip(titles, times, rounds[0], strict=True)
    ]
    peers = ", ".join(f"{name} {version(name)}" for name in ["sahi", "ultralytics", "onnxruntime"])
    print(f"{MODEL}; {side}x{side} in {arguments.side**2} tiles of {TILE}; ", end="")
    print(f"CPUs: {len(os.sched_getaffinity(0))}; rounds: {arguments.rounds}; {peers}\n")
    print(table(["Program", "File to boxes, ms", "Ratio", "Objects"], rows))


if __name__ == "__main__":
    main()
