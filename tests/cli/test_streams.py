"""Live sources, from the stand-in cameras of cameras.py."""

import functools
import http.server
import io
import itertools
import json
import signal
import subprocess
import threading
from pathlib import Path

import clips
import pytest
from cameras import Camera
from clips import FRAMES, ffmpeg, probe
from PIL import Image


@pytest.fixture(scope="module")
def frames(clip):
    def jpeg(frame):
        Image.fromarray(clips.draw(frame)).save(file := io.BytesIO(), "JPEG", quality=95)
        return file.getvalue()

    delimiter = b"\0\0\0\1\x09"
    h264 = ffmpeg("-i", clip, "-bf", 0, "-g", 10, "-aud", 1, "-f", "h264", "-")
    return {
        "http": [jpeg(frame) for frame in range(FRAMES)],
        "rtsp": [delimiter + frame for frame in h264.split(delimiter)[1:]],
    }


@pytest.fixture(params=["http", "rtsp"])
def camera(request, frames):
    camera = Camera(request.param, frames[request.param])
    yield camera
    camera.stop()


@pytest.fixture
def start(run, binary, moving_model):
    """Starts detect, and returns the process with an iterator over its records."""
    processes = []

    def start_detect(*arguments):
        command = [binary, "detect", "-m", moving_model, *map(str, arguments), "-q", "--json", "-"]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        processes.append(process)
        return process, map(json.loads, process.stdout)

    yield start_detect
    for process in processes:
        process.kill()
        process.communicate()


def take(records, count):
    taken = list(itertools.islice(records, count))
    assert len(taken) == count
    return taken


def test_a_stream_is_picked_up_again_and_ctrl_c_leaves_a_playable_file(start, camera):
    process, records = start(camera.address, "--track", "-o", "out")
    seen = take(records, 10)
    camera.stop()
    notes = process.stderr.readline()
    assert "Reconnecting" in notes
    camera.start()
    notes += process.stderr.readline()
    assert "connected again" in notes
    seen += take(records, 30)
    process.send_signal(signal.SIGINT)
    seen += records
    notes += process.stderr.read()
    assert process.wait() == 0
    assert "1 reconnection;" in notes
    assert any(record["detections"] for record in seen[-10:])
    times = [record["time"] for record in seen]
    assert times == sorted(set(times))
    saved = probe("out/stream.mp4")["video"]["times"]
    assert saved == pytest.approx([time - times[0] for time in times], abs=1e-3)
    assert "hunter2" not in notes + json.dumps(seen)
    assert b"hunter2" not in Path("out/stream.mp4").read_bytes()


def test_a_stalled_stream_times_out(start, camera):
    process, records = start(camera.address, "--no-save", "--timeout", 2, "--reconnect", 0)
    take(records, 3)
    camera.stalled = True
    assert process.wait(30) == 1
    assert "no frame came for 2 s" in process.stderr.read()


def test_a_stream_that_stays_away_is_given_up(start, camera):
    process, records = start(camera.address, "--no-save", "--reconnect", 0.3)
    take(records, 3)
    camera.stop()
    assert process.wait(30) == 1
    assert "Gave up" in process.stderr.read()


def test_a_wrong_password_is_named_but_not_shown(start, camera):
    process, _ = start(camera.address.replace("hunter2", "hunter3"), "--no-save")
    assert process.wait(30) == 1
    message = process.stderr.read()
    assert "Check the user name and the password" in message
    assert "hunter" not in message


def test_a_slow_detector_takes_the_newest_frame_and_counts_the_rest(start, camera):
    camera.pause = 0.001
    process, records = start(camera.address, "--no-save", "--imgsz", 1280, "--threads", 1)
    seen = take(records, 10)
    process.terminate()
    seen += records
    assert process.wait() == 0
    dropped = seen[-1]["frame"] + 1 - len(seen)
    assert dropped > 0
    assert f"; {dropped} dropped" in process.stderr.read()


def test_a_file_behind_an_address_loses_no_frame(start, clip):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=clip.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        process, records = start(f"http://127.0.0.1:{server.server_port}/clip.mp4", "--no-save")
        numbers = [record["frame"] for record in records]
        server.shutdown()
    assert numbers == list(range(FRAMES))
    assert process.wait() == 0


def test_ctrl_c_in_a_file_keeps_what_was_done(start, clip):
    ffmpeg("-stream_loop", 50, "-i", clip, "-c", "copy", "long.mp4")
    process, records = start("long.mp4", "-o", "out")
    seen = take(records, 5)
    process.send_signal(signal.SIGINT)
    seen += records
    assert process.wait() == 130
    assert len(probe("out/long.mp4")["video"]["times"]) == len(seen) < 50 * FRAMES


@pytest.mark.full
def test_memory_stays_flat_over_20000_frames(start, camera):
    camera.pause = 0.0005
    process, records = start(camera.address, "--line", "80,0,80,96", "-o", "out")

    def megabytes_after(count):
        assert sum(1 for _ in itertools.islice(records, count)) == count
        return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) / 256

    early, late = megabytes_after(2000), megabytes_after(18000)
    print(f"{early:.1f} MB, then {late:.1f} MB")
    assert late < early + 2
