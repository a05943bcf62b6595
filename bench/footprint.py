"""Peak memory and start-up beside the peers, and whole processes beside `yolo predict`."""

import itertools
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from models import Prepared
from report import Row, figure, notes, table
from runners import PEERS, PeerError, Setup, run_timed

FOLDER_PICTURES = 200
START_UP_COLUMNS = {
    "first_result_ms": "Start to first result, ms",
    "load_and_run_ms": "Load and run alone, ms",
    "peak_memory_mb": "Peak memory, MB",
    "imported_mb": "Of that, Python and imports",
}


def our_start_up(setup: Setup, model: Prepared) -> dict[str, float]:
    picture = setup.store.pictures[0]
    result = setup.bench(model, picture, "--runs", 1, "--warmup", 0)
    return {
        # The whole process: it includes decoding the picture and exiting, which a peer is spared.
        "first_result_ms": run_timed(setup.command("detect", model, picture, "--no-save"))[0],
        "load_and_run_ms": result["load_ms"] + result["first_run_ms"],
        "peak_memory_mb": result["peak_memory_mb"],
    }


def start_up(setup: Setup, model: Prepared, row: Row) -> dict[str, dict[str, float]]:
    samples: dict[str, list[dict[str, float]]] = defaultdict(list)
    peers = dict(PEERS)
    for _ in range(setup.rounds):
        samples["oncelook"].append(our_start_up(setup, model))
        for name, title in list(peers.items()):
            try:
                with setup.peer(name, model) as peer:
                    samples[title].append(peer.first)
            except PeerError as error:
                row["notes"].append(f"{title} did not run it: {error}")
                del peers[name]
    return {
        title: {key: median(run[key] for run in runs) for key in START_UP_COLUMNS if key in runs[0]}
        for title, runs in samples.items()
    }


def whole_processes(setup: Setup, model: Prepared, yolo: Path) -> dict[int, dict[str, float]]:
    """Both run the same ONNX file with their defaults, and so save annotated pictures."""
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "pictures")
        folder.mkdir()
        for i, picture in zip(range(FOLDER_PICTURES), itertools.cycle(setup.store.pictures)):
            shutil.copyfile(picture, folder / f"{i:03}.jpg")
        offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": scratch}
        place = {"cwd": scratch, "env": os.environ | offline | {"ORT_DISABLE_TELEMETRY": "1"}}
        for count, source in ((1, folder / "000.jpg"), (FOLDER_PICTURES, folder)):
            commands: dict[str, list[object]] = {
                "oncelook": [setup.binary, "detect", "-m", model.ours, source],
                "yolo": [yolo, "predict", f"model={model.ours}", f"source={source}"],
            }
            # Ultralytics saves under the root of the nearest Git repository unless told otherwise.
            commands["yolo"] += [f"project={scratch}/yolo", "device=cpu"]
            if count == 1:
                # Its very first start writes settings and compiles Python files.
                run_timed(commands["yolo"], **place)
            rounds = [
                {name: run_timed(command, **place)[0] for name, command in commands.items()}
                for _ in range(setup.rounds)
            ]
            results[count] = {name: median(r[name] for r in rounds) for name in commands}
    return results


def measure(setup: Setup, model: Prepared, yolo: Path) -> Row:
    row: Row = {"model": model.name, "size": model.size, "notes": [], "whole_process_ms": {}}
    row["start_up"] = start_up(setup, model, row)
    if model.name in ("yolov8n", "yolo26n") and model.onnx == model.ours:
        if yolo.exists():
            row["whole_process_ms"] = whole_processes(setup, model, yolo)
        else:
            row["notes"].append(f"`yolo predict` was not timed, because {yolo} is absent")
    return row


def markdown(rows: list[Row]) -> str:
    starts = [
        [row["model"], title, *(figure(figures.get(key)) for key in START_UP_COLUMNS)]
        for row in rows
        for title, figures in row["start_up"].items()
    ]
    parts = [table(["Model", "Runtime", *START_UP_COLUMNS.values()], starts)]
    processes = [
        [row["model"], str(count), *map(figure, [*ms.values(), ms["yolo"] / ms["oncelook"]])]
        for row in rows
        for count, ms in row["whole_process_ms"].items()
    ]
    if processes:
        header = ["Model", "Pictures", "`oncelook detect`, ms", "`yolo predict`, ms", "Ratio"]
        parts.append(table(header, processes))
    return "\n\n".join(filter(None, [*parts, notes(rows)]))
