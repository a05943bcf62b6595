#!/usr/bin/env python3
"""Times COCO scoring, from files to figures, against pycocotools and faster-coco-eval.

    python bench/evaluation.py [--scales 1 10] [--runs 3]

The data is synthetic and seeded. Each program runs in a process of its own, start-up included, and
all must give the same twelve figures. Needs numpy, pycocotools and faster-coco-eval.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# The proportions of COCO's val2017, and of results that are cut to 100 a picture.
PICTURES = 5000
CLASSES = 80
LABELS_PER_PICTURE = 7.3
DETECTIONS_PER_PICTURE = 100
WIDTH, HEIGHT = 640, 480

PEER_SCRIPT = """
import json, sys
{imports}
labels = COCO(sys.argv[1])
scorer = COCOeval(labels, labels.loadRes(sys.argv[2]), "bbox")
scorer.evaluate()
scorer.accumulate()
scorer.summarize()
with open(sys.argv[3], "w") as file:
    json.dump({{"coco": [float(figure) for figure in scorer.stats[:12]]}}, file)
"""
PEER_IMPORTS = {
    "pycocotools": "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
    "faster-coco-eval": "from faster_coco_eval import COCO, COCOeval_faster as COCOeval",
}


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def write_data(folder: Path, pictures: int) -> None:
    """Writes labels.json and results.json. A third of the detections lie near a label."""
    import numpy as np

    random = np.random.default_rng(1)
    # One class is far commoner than the rest, as people are in COCO.
    shares = 1 / np.arange(1, CLASSES + 1)
    shares /= shares.sum()

    def draw_boxes(count: int) -> "np.typing.NDArray[np.float64]":
        sizes = np.exp(random.uniform(2, 5.8, (count, 1)) + random.normal(0, 0.3, (count, 2)))
        sizes = np.minimum(sizes, (WIDTH, HEIGHT))
        return np.hstack([random.random((count, 2)) * ((WIDTH, HEIGHT) - sizes), sizes])

    annotations: list[dict[str, object]] = []
    with (folder / "results.json").open("w") as results:
        for picture in range(1, pictures + 1):
            count = int(random.geometric(1 / (LABELS_PER_PICTURE + 1))) - 1
            present = random.choice(CLASSES, 4, p=shares) + 1
            truths, classes = draw_boxes(count), random.choice(present, count)
            for box, category in zip(truths.round(2).tolist(), classes.tolist(), strict=True):
                outline = (random.random((20, 2)) * box[2:] + box[:2]).round(2)
                annotations.append(
                    {
                        "segmentation": [outline.ravel().tolist()],
                        "area": 0.6 * box[2] * box[3],
                        "iscrowd": int(random.random() < 0.012),
                        "image_id": picture,
                        "bbox": box,
                        "category_id": category,
                        "id": len(annotations) + 1,
                    }
                )
            boxes = draw_boxes(DETECTIONS_PER_PICTURE)
            guesses = random.choice(CLASSES, len(boxes), p=shares) + 1
            scores = random.random(len(boxes)) ** 6 / 2
            near = min(5 * count, len(boxes))
            if near > 0:
                source = random.integers(count, size=near)
                error = random.uniform(0.02, 0.3, near)
                shift = random.normal(size=(near, 4)) * error[:, None]
                boxes[:near] = np.abs(truths[source] + shift * np.tile(truths[source, 2:], 2))
                guesses[:near] = classes[source]
                scores[:near] = random.random(near) * np.exp(-10 * error)
            rows = zip(guesses.tolist(), boxes.round(3).tolist(), scores.round(5), strict=True)
            entries = [
                {"image_id": picture, "category_id": category, "bbox": box, "score": float(score)}
                for category, box, score in rows
            ]
            results.write(("[" if picture == 1 else ", ") + json.dumps(entries)[1:-1])
        results.write("]")
    labels = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i:012}.jpg", "width": WIDTH, "height": HEIGHT}
            for i in range(1, pictures + 1)
        ],
        "annotations": annotations,
        "categories": [{"id": i, "name": f"kind {i}"} for i in range(1, CLASSES + 1)],
    }
    (folder / "labels.json").write_text(json.dumps(labels))


def command_for(program: str, binary: Path, folder: Path) -> list[str]:
    labels, results, figures = (str(folder / f"{n}.json") for n in ("labels", "results", "figures"))
    if program == "oncelook":
        return [str(binary), "eval", "--data", labels, "--detections", results, "--json", figures]
    script = PEER_SCRIPT.format(imports=PEER_IMPORTS[program])
    return [sys.executable, "-c", script, labels, results, figures]


def measure(command: list[str]) -> Measurement | None:
    """Returns None if the program fails, as one does that runs out of memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        return None
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measurement(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024)


def compare(programs: list[str], binary: Path, folder: Path, runs: int, size: str) -> None:
    """Prints a row for each program. The first is the one that the others are held to."""
    first: tuple[float, list[float]] | None = None
    for program in programs:
        attempts = [measure(command_for(program, binary, folder)) for _ in range(runs)]
        done = [attempt for attempt in attempts if attempt is not None]
        if len(done) < runs:
            if first is None:
                sys.exit(f"{program} failed")
            print(f"| {size} | {program} | failed | | | |", flush=True)
            continue
        seconds = statistics.median(run.seconds for run in done)
        figures = json.loads((folder / "figures.json").read_text())["coco"]
        first = first or (seconds, figures)
        if max(abs(a - b) for a, b in zip(figures, first[1], strict=True)) > 1e-6:
            sys.exit(f"{program} gives {figures}, but {programs[0]} gives {first[1]}")
        print(
            f"| {size} | {program} | {seconds:.2f} "
            f"| {statistics.median(run.cpu_seconds for run in done):.2f} "
            f"| {max(run.peak_mb for run in done):,.0f} | {seconds / first[0]:.1f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "build/oncelook")
    parser.add_argument(
        "--scales", type=float, nargs="+", default=[1, 10], help="times COCO's size"
    )
    parser.add_argument("--runs", type=int, default=3, help="the median of so many runs")
    parser.add_argument(
        "--peers-up-to",
        type=float,
        default=1,
        metavar="SCALE",
        help="the largest scale for the peers; at 10 they need minutes and some 15 GB (1)",
    )
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the first scale here")
    arguments = parser.parse_args()
    if arguments.write:
        write_data(arguments.write, round(PICTURES * arguments.scales[0]))
        return

    print("| Pictures / detections | Program | Seconds | CPU seconds | Peak MB | Time over ours |")
    print("|---|---|---:|---:|---:|---:|")
    for scale in arguments.scales:
        pictures = round(PICTURES * scale)
        peers = list(PEER_IMPORTS) if scale <= arguments.peers_up_to else []
        with tempfile.TemporaryDirectory() as folder:
            # In another process, because a child's peak memory starts from its parent's.
            writer = [sys.executable, __file__, "--scales", str(scale), "--write", folder]
            subprocess.run(writer, check=True)
            size = f"{pictures:,} / {pictures * DETECTIONS_PER_PICTURE:,}"
            compare(["oncelook", *peers], arguments.binary, Path(folder), arguments.runs, size)


if __name__ == "__main__":
    main()
