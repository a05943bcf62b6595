"""Video files: frames, output, tracks, counts and bad input."""

import csv
import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import clips
import numpy as np
import pytest
import squares
from clips import FRAMES, ffmpeg, probe
from PIL import Image

SOUND = ["-f", "lavfi", "-i", "sine=duration=2.4"]


@pytest.fixture
def watch(run, moving_model):
    def detect(*arguments, status=0, model=moving_model):
        result = run("detect", "-m", model, *arguments, "--json", "-", status=status)
        detect.stderr = result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return detect


def found(records):
    return [record["detections"] for record in records]


def as_pictures(watch, video, **options):
    Path("frames").mkdir()
    ffmpeg("-i", video, "-fps_mode", "passthrough", "frames/%d.png")
    return watch("frames", "--no-save", **options)


@pytest.mark.parametrize(
    "options",
    [
        "-pix_fmt yuv420p",
        "-vf scale=163:97 -pix_fmt yuv444p -colorspace bt709 -color_range pc",
        "-vf scale=162:98 -c:v mjpeg -pix_fmt yuvj420p",
    ],
)
def test_a_frame_has_the_boxes_of_its_picture(watch, options):
    video = clips.write_clip("./a:b.mkv", *options.split())
    records = watch("a:b.mkv", "-o", "out", "--threads", 3)
    assert [(r["frame"], r["time"]) for r in records] == [(i, i / 25) for i in range(FRAMES)]
    assert found(records) == found(as_pictures(watch, video))
    assert any(found(records))
    assert len(probe("out/a:b.mp4")["video"]["times"]) == FRAMES


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotated_clip_is_searched_and_saved_upright(watch, clip, degrees):
    ffmpeg("-i", clip, "-frames:v", 3, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", "t.mp4")
    if "side_data_list" not in probe("t.mp4")["video"]:
        ffmpeg("-display_rotation", degrees, "-i", clip, "-frames:v", 3, "-c", "copy", "t.mp4")
    size = "160x96" if degrees == 180 else "96x160"
    records = watch("t.mp4", "-o", "out", "--save-crops", "--imgsz", size)
    Path("frames").mkdir()
    ffmpeg("-i", "t.mp4", "-fps_mode", "passthrough", "frames/%d.png")
    pictures = watch("frames", "--no-save", "--imgsz", size)
    assert [squares.boxes(r) for r in records] == [squares.boxes(r) for r in pictures]
    assert len(records[0]["detections"]) == 4
    saved = probe("out/t.mp4")["video"]
    assert (saved["width"], saved["height"]) == Image.open("frames/1.png").size
    assert "side_data_list" not in saved
    assert len(list(Path("out/crops").glob("*/t_0_?.jpg"))) == 4


@pytest.mark.parametrize(
    ("name", "sound"), [("a.mp4", "aac"), ("a.mkv", "pcm_alaw"), ("a.ts", "aac")]
)
def test_the_output_keeps_uneven_times_and_the_sound(watch, name, sound):
    uneven = ["-vf", "select='mod(n,7)-3'", "-fps_mode", "passthrough", "-c:v", "libx264"]
    clips.write_clip(name, *SOUND, *uneven, "-pix_fmt", "yuv420p", "-c:a", sound)
    records = watch(name, "-o", "out")
    given, saved = probe(name), probe("out/a.mp4")
    start = min(float(stream["start_time"]) for stream in given.values())
    times = [time - start for time in given["video"]["times"]]
    assert [record["time"] for record in records] == pytest.approx(times, abs=1e-4)
    assert saved["video"]["times"] == pytest.approx(times, abs=1e-3)
    assert (saved["video"]["codec_name"], saved["video"]["pix_fmt"]) == ("h264", "yuv420p")
    assert saved["audio"]["codec_name"] == "aac"
    samples = np.frombuffer(ffmpeg("-i", "out/a.mp4", "-ar", 8000, "-f", "f32le", "-"), np.float32)
    assert len(samples) / 8000 == pytest.approx(2.4, abs=0.08)
    assert np.abs(np.fft.rfft(samples[4000:12000])).argmax() == 440


def test_identities_hold_and_counts_are_exact(watch, clip):
    regions = ["--line", "80,0,80,96", "--line", "0,70,60,70", "--zone", "60,0,100,0,100,60,60,60"]
    records = watch(*regions, clip, "--save-mot", "-o", "out")
    pairs = set()
    for record in records:
        for detection in record["detections"]:
            x1, y1, x2, y2 = detection["box"].values()
            centre = ((x1 + x2) / 2, (y1 + y2) / 2)
            distances = [math.dist(centre, c) for c in clips.centres(record["frame"])]
            pairs.add((int(np.argmin(distances)), detection["track_id"]))
    assert len(pairs) == len({path for path, _ in pairs}) == len({i for _, i in pairs}) == 4
    assert min(map(len, found(records))) <= 2
    assert Path("out/counts.csv").read_text().splitlines()[-7:] == [
        "total,objects,4,2,1,1",
        "total,line 1 right,1,1,0,0",
        "total,line 1 left,2,1,1,0",
        "total,line 2 down,0,0,0,0",
        "total,line 2 up,1,0,0,1",
        "total,zone 1 peak,2,1,1,0",
        "total,zone 1 visitors,2,1,1,0",
    ]
    assert records[-1]["counts"]["line 1 left"] == {"red": 1, "green": 1}
    mot = np.loadtxt("out/tracks/clip.txt", delimiter=",")
    first = records[0]["detections"][0]
    assert mot.shape == (sum(map(len, found(records))), 10)
    assert mot[0, :3] == pytest.approx([1, first["track_id"], first["box"]["x1"] + 1], abs=0.01)


def test_a_stride_keeps_frame_numbers_and_order_among_pictures(watch, clip, picture):
    picture(pixels=clips.draw(0))
    options = ["--vid-stride", 20, "--csv", "boxes.csv", "--save-txt", "-o", "out"]
    records = watch("scene.png", clip, "scene.png", *options)
    assert [record.get("frame") for record in records] == [None, 0, 20, 40, None]
    assert probe("out/clip.mp4")["video"]["times"] == [0, 0.8, 1.6]
    assert Path("out/labels/clip_20.txt").exists()
    rows = list(csv.DictReader(Path("boxes.csv").read_text().splitlines()))
    assert {row["time"] for row in rows} == {"", "0.000000", "0.800000", "1.600000"}


def test_pictures_are_counted(run, squares_model, picture):
    picture("a.png"), picture("b.png", squares.scene({}))
    options = ["--zone", "0,0,128,0,128,64,0,64", "--csv", "counts.csv", "--no-save"]
    result = run("detect", "-m", squares_model, "a.png", "b.png", *options)
    assert "objects  3  2 red, 1 green" in result.stdout
    assert Path("counts.csv").read_text().split("\n") == [
        "source,measure,total,red,green,blue",
        "a.png,objects,3,2,1,0",
        "a.png,zone 1,1,1,0,0",
        "b.png,objects,0,0,0,0",
        "b.png,zone 1,0,0,0,0",
        "total,objects,3,2,1,0",
        "total,zone 1,1,1,0,0",
        "",
    ]


def test_the_input_is_never_replaced(watch, clip):
    watch(clip, "-o", "out")
    before = Path("out/clip.mp4").read_bytes()
    watch("out/clip.mp4", "-o", "out")
    assert Path("out/clip.mp4").read_bytes() == before
    assert Path("out/clip-2.mp4").exists()


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_cut_off_file_gives_its_good_frames(watch, name):
    clips.write_clip(name, "-c:v", "mpeg4", "-movflags", "faststart")
    whole = watch(name, "--no-save")
    os.truncate(name, Path(name).stat().st_size * 2 // 3)
    records = watch(name, "-o", "out", status=1)
    assert "cut off" in watch.stderr
    assert 10 < len(records) < FRAMES
    assert records == whole[: len(records)]
    assert len(probe("out/cut.mp4")["video"]["times"]) == len(records)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "<html></html>",
        "ffconcat version 1.0\nfile other.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp4\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_file_that_holds_no_frames_of_its_own_is_refused(watch, clip, content):
    shutil.copy(clip, "other.mp4")
    Path("bad.avi").write_text(content)
    assert watch("bad.avi", "-o", "out", status=1) == []
    assert "bad.avi: a video is needed" in watch.stderr
    assert not Path("out/bad.mp4").exists()


def test_the_window(watch, clip, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    watch(clip, "--show", "--no-save", status=1)
    assert "no display" in watch.stderr
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert len(watch(clip, "--show", "--no-save")) == FRAMES


def test_only_video_needs_the_module(binary, moving_model, clip, picture):
    command = [shutil.copy(binary, Path("alone").resolve()), "detect", "-m", moving_model]
    result = subprocess.run(
        [*command, picture(), clip], capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert result.stdout.startswith("scene.png: ")
    assert "needs liboncelook_video.so" in result.stderr


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.bmp", "RGB"),
        ("a.bmp", "P"),
        ("a.gif", "P"),
        ("a.ppm", "RGB"),
        ("a.pgm", "L"),
        ("a.pbm", "1"),
    ],
)
def test_rare_picture_formats(watch, name, mode):
    Image.fromarray(clips.draw(0)[:, :157]).convert(mode).save(name)
    Image.open(name).convert("RGB").save("same.png")
    rare, usual = watch(name, "same.png", "--conf", 1e-9, "--no-save")
    assert rare["detections"] == usual["detections"] != []
    os.truncate(name, Path(name).stat().st_size * 9 // 10)
    assert watch(name, "--no-save", status=1) == []
    assert "cut off" in watch.stderr


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "frames"), [("car-detection.mp4", 377), ("one-by-one-person-detection.mp4", 1394)]
)
def test_real_clips(watch, test_data, name, frames):
    video, model = test_data / "video" / name, test_data / "models/darknet/yolo-fastest-1.1.cfg"
    records = watch(video, "-o", "out", model=model)
    assert [record["frame"] for record in records] == list(range(frames))
    given, saved = probe(video)["video"], probe(f"out/{name}")["video"]
    assert (saved["times"], saved["duration"]) == (given["times"], given["duration"])
    ffmpeg("-i", video, "-vf", "select='not(mod(n,10))'", "-fps_mode", "passthrough", "%04d.png")
    pictures = watch(*sorted(Path().glob("*.png")), "--no-save", model=model)
    assert found(records[::10]) == found(pictures)


@pytest.mark.full
def test_the_output_plays_in_a_browser(watch, browser):
    watch(clips.write_clip("a.avi", *SOUND, "-c:a", "pcm_s16le"), "-o", "out")
    Path("page.html").write_text('<video src="out/a.mp4" muted></video>')
    browser.get(Path("page.html").resolve().as_uri())
    played = browser.execute_async_script("""
        const [done] = arguments, video = document.querySelector("video");
        video.onended = () =>
            done([video.videoWidth, video.currentTime, video.webkitAudioDecodedByteCount > 0]);
        video.play().catch(error => done(error.message));""")
    assert played == [clips.WIDTH, pytest.approx(2.4, abs=0.05), True]


def test_a_line_or_zone_outside_the_frame_gets_one_note(run, moving_model, clip):
    regions = ["--line", "0,20,9000,20", "--line", "0,5000,90,5000"]
    regions += ["--zone", "5000,0,6000,0,6000,90"]
    notes = run("detect", "-m", moving_model, clip, *regions, "--no-save").stderr
    assert notes.count("is outside") == 2
    assert "line 2 is outside" in notes
    assert "zone 1 is outside" in notes
