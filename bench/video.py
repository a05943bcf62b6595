#!/usr/bin/env python3
"""Times video to JSON with tracking against Ultralytics' `yolo track`.

    python bench/video.py --model yolov8n.onnx --video clip.mp4 [--yolo PATH] [--frames N]

Both run the same ONNX file with ByteTrack and their default threads, and save no video. Each is
timed as a whole process on the first frames of the clip, and again on its first frame alone, so
that start-up can be told from the rate. `yolo` needs ultralytics, onnx, onnxruntime and lap.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import figure, table


def cut(video: Path, frames: int, folder: Path) -> Path:
    part = folder / f"first-{frames}.mp4"
    options = ["-frames:v", str(frames), "-an", "-c", "copy"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, *options, part], check=True)
    return part


def run(program: str, arguments: argparse.Namespace, video: Path) -> tuple[float, int]:
    """Returns the seconds that the process took, and the frames that it reported."""
    model = arguments.model.resolve()
    if program == "oncelook":
        flags = ["--track", "--no-save", "--quiet", "--json", "-"]
        command = [arguments.binary.resolve(), "detect", "-m", model, video, *flags]
    else:
        settings = ["task=detect", "tracker=bytetrack.yaml", "save=False", "device=cpu"]
        command = [arguments.yolo, "track", f"model={model}", f"source={video}", *settings]
    offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(video.parent)}
    start = time.perf_counter()
    result = subprocess.run(
        command, cwd=video.parent, env=os.environ | offline, capture_output=True, check=False
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(f"{program} failed:\n{result.stderr.decode()}")
    return seconds, len(re.findall(rb'"frame": |\(frame \d+/', result.stdout))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "build/oncelook")
    parser.add_argument("--yolo", default=str(Path(sys.executable).with_name("yolo")))
    parser.add_argument("--model", type=Path, required=True, help="an Ultralytics ONNX export")
    parser.add_argument("--video", type=Path, required=True)
    parser.add_argument("--frames", type=int, default=200, help="how many to time (200)")
    parser.add_argument("--runs", type=int, default=1, help="the median of so many runs (1)")
    arguments = parser.parse_args()
    yolo = shutil.which(arguments.yolo) or sys.exit(f"{arguments.yolo} is missing: give --yolo")
    arguments.yolo = Path(yolo).absolute()

    rates: dict[str, tuple[float, float, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        first, clip = (cut(arguments.video, n, Path(folder)) for n in (1, arguments.frames))
        for program in ("oncelook", "yolo track"):
            # The untimed run fills the file cache and writes Ultralytics' settings.
            run(program, arguments, first)
            start_up = statistics.median(
                run(program, arguments, first)[0] for _ in range(arguments.runs)
            )
            times, counts = zip(
                *(run(program, arguments, clip) for _ in range(arguments.runs)), strict=True
            )
            if set(counts) != {arguments.frames}:
                sys.exit(f"{program} reported {counts} frames, not {arguments.frames}")
            seconds = statistics.median(times)
            running = (arguments.frames - 1) / (seconds - start_up)
            rates[program] = (start_up, arguments.frames / seconds, running)

    ours = rates["oncelook"]
    header = ["Program", "First frame, s", "Frames/s in all", "Frames/s after the first"]
    rows = [[program, *map(figure, figures)] for program, figures in rates.items()]
    ratios = (f"{ours[i] / rates['yolo track'][i]:.1f}x" for i in (1, 2))
    print(table(header, [*rows, ["oncelook over yolo track", "", *ratios]]))


if __name__ == "__main__":
    main()
