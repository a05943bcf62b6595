"""Our time from pixels to boxes, beside each peer's on the network alone."""

import math
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import geometric_mean, median

from models import SUITES, Prepared
from report import Row, figure, notes, table
from runners import NARROW_PEERS, PEERS, Peer, PeerError, Setup

OURS = {"oncelook": [], "oncelook-fp32": ["--precision", "fp32", "--dense-heads"]}
RATIOS = {"ratio": "Ratio", "ratio_fp32": "Ratio, fp32", "ratio_narrow": "Ratio, 16-bit peer too"}
# Long enough for the threads of the turn before to stop spinning.
PAUSE_SECONDS = 0.06


def start_peers(setup: Setup, model: Prepared, stack: ExitStack, row: Row) -> dict[str, Peer]:
    peers: dict[str, Peer] = {}
    for name, title in (PEERS | NARROW_PEERS).items():
        try:
            peer = stack.enter_context(setup.peer(name, model))
        except PeerError as error:
            row["notes"].append(f"{title} did not run it: {error}")
            continue
        if "not_applicable" in peer.first:
            continue
        peers[name] = peer
        comparable = name in PEERS and (name != "ncnn" or model.onnx == model.raw_heads)
        expected = next(iter(peers.values())).first["fingerprint"]
        if comparable and not math.isclose(peer.first["fingerprint"], expected, rel_tol=0.01):
            row["notes"].append(f"the outputs of {title} differ from the first peer's")
    return peers


def measure(setup: Setup, model: Prepared, seconds: float) -> Row:
    row: Row = {"model": model.name, "size": model.size, "trained": model.trained, "notes": []}
    rounds: dict[str, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        peers = start_peers(setup, model, stack, row)
        for _ in range(setup.rounds):
            for name, flags in OURS.items():
                time.sleep(PAUSE_SECONDS)
                timing = ["--seconds", seconds, "--warmup", 1]
                result = setup.bench(model, *setup.store.pictures[:8], *timing, *flags)
                if (result["width"], result["height"]) != model.size:
                    raise SystemExit(f"{model.name}: oncelook did not take the peers' input size")
                rounds[name].append(result["latency_ms"])
                row["instruction_set"] = result["instruction_set"]
            for name, peer in peers.items():
                time.sleep(PAUSE_SECONDS)
                rounds[name].append(peer.latency_ms(seconds))
    ms = {name: median(times) for name, times in rounds.items()}
    if not ms.keys() & PEERS.keys():
        raise SystemExit(f"no peer ran {model.name}:\n{notes([row])}")
    fastest = min(ms.keys() & PEERS.keys(), key=ms.__getitem__)
    row |= {"ms": ms, "rounds_ms": rounds, "fastest_peer": fastest}
    row["ratio"] = ms[fastest] / ms["oncelook"]
    row["ratio_fp32"] = ms[fastest] / ms["oncelook-fp32"]
    if ms.keys() & NARROW_PEERS.keys():
        row["ratio_narrow"] = min(ms[name] for name in peers) / ms["oncelook"]
    return row


def geometric_means(rows: list[Row]) -> dict[str, dict[str, float]]:
    groups = {name: [row for row in rows if row["model"] in SUITES[name]] for name in SUITES}
    groups = {name: group for name, group in groups.items() if 0 < len(group) < len(rows)}
    return {
        name: {
            key: geometric_mean(row[key] for row in group)
            for key in RATIOS
            if all(key in row for row in group)
        }
        for name, group in (groups | {"all": rows}).items()
    }


def markdown(rows: list[Row]) -> str:
    titles = {"oncelook": "oncelook", "oncelook-fp32": "fp32, dense heads"} | PEERS | NARROW_PEERS
    times = [name for name in titles if any(name in row["ms"] for row in rows)]
    ratios = [key for key in RATIOS if any(key in row for row in rows)]

    def cell(row: Row, name: str) -> str:
        text = figure(row["ms"].get(name))
        return f"**{text}**" if name == row["fastest_peer"] else text

    lines = [
        [
            row["model"] + ("" if row["trained"] else "†"),
            "{}x{}".format(*row["size"]),
            *(cell(row, name) for name in times),
            *(figure(row.get(key)) for key in ratios),
        ]
        for row in rows
    ]
    for name, means in geometric_means(rows).items():
        blanks = [""] * (len(times) + 1)
        lines.append([f"Geometric mean, {name}", *blanks, *(figure(means.get(k)) for k in ratios)])
    header = ["Model", "Size", *(titles[name] for name in times), *(RATIOS[k] for k in ratios)]
    legend = (
        "Median milliseconds: oncelook from pixels to boxes, the peers on the network alone.\n"
        "A ratio is the fastest float32 peer's time (bold) over ours. † has stand-in weights."
    )
    return "\n\n".join(filter(None, [table(header, lines), legend, notes(rows)]))
