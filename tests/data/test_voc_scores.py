"""`eval --metric voc07|voc12` against OpenMMLab's MMEval."""

import json
import random
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from scenes import figures

mmeval = pytest.importorskip("mmeval", reason="pip install --no-deps -r tests/oracles.txt")
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_objects(folder):
    """(name, corners, difficult) for the objects of each picture, read without oncelook."""
    return {
        file.stem: [
            (
                one.findtext("name"),
                [float(one.find("bndbox").findtext(corner)) for corner in CORNERS],
                one.findtext("difficult") == "1",
            )
            for one in ET.parse(file).findall("object")
        ]
        for file in sorted(folder.glob("Annotations/*.xml"))
    }


def class_names(objects):
    return sorted({name for picture in objects.values() for name, _, _ in picture})


def mmeval_map(objects, results, mode):
    names = class_names(objects)
    scorer = mmeval.VOCMeanAP(
        num_classes=len(names), eval_mode=mode, use_legacy_coordinate=True, nproc=1
    )
    for stem, picture in objects.items():
        found = [one for one in results if one["image_id"] == stem]
        boxes = np.array([one["bbox"] for one in found], dtype=float).reshape(-1, 4)
        prediction = {
            "bboxes": np.hstack([boxes[:, :2] + 1, boxes[:, :2] + boxes[:, 2:]]),
            "scores": np.array([one["score"] for one in found]),
            "labels": np.array([one["category_id"] - 1 for one in found]),
        }
        truth = {}
        for suffix, wanted in (("", False), ("_ignore", True)):
            chosen = [one for one in picture if one[2] == wanted]
            truth["bboxes" + suffix] = np.array([one[1] for one in chosen]).reshape(-1, 4)
            truth["labels" + suffix] = np.array([names.index(one[0]) for one in chosen])
        scorer.add([prediction], [truth])
    return scorer.compute()["mAP"]


def assert_agreement(oncelook, folder, results_file):
    objects, results = read_objects(folder), json.loads(results_file.read_text())
    for metric, mode in (("voc07", "11points"), ("voc12", "area")):
        ours = figures(oncelook, "--data", folder, "--detections", results_file, "--metric", metric)
        assert 0.1 < ours["map"] < 0.95
        # MMEval keeps its figures in single precision.
        assert ours["map"] == pytest.approx(mmeval_map(objects, results, mode), abs=1e-6)


def write_random_labels(folder, rng):
    (folder / "Annotations").mkdir()
    for picture in range(30):
        xml = "<annotation><size><width>200</width><height>200</height></size>"
        for _ in range(rng.randrange(7)):
            x, y = rng.randint(1, 30), rng.randint(1, 30)
            corners = (x, y, x + rng.randint(5, 60), y + rng.randint(5, 60))
            box = "".join(f"<{n}>{at}</{n}>" for n, at in zip(CORNERS, corners, strict=True))
            xml += f"<object><name>{rng.choice('abc')}</name><bndbox>{box}</bndbox>"
            xml += f"<difficult>{int(rng.random() < 0.2)}</difficult></object>"
        (folder / "Annotations" / f"p{picture}.xml").write_text(xml + "</annotation>")


@pytest.mark.parametrize("seed", range(3))
def test_random_results_score_as_in_mmeval(oncelook, tmp_path, seed):
    rng = random.Random(seed)
    write_random_labels(tmp_path, rng)
    results = [
        {
            "image_id": stem,
            "category_id": "abc".index(name) + 1,
            "bbox": [v + rng.randint(-4, 4) for v in (x1, y1, x2 - x1, y2 - y1)],
            "score": rng.random(),
        }
        for stem, picture in read_objects(tmp_path).items()
        for name, (x1, y1, x2, y2), _ in picture
        for _ in range(rng.randrange(4))
    ]
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert_agreement(oncelook, tmp_path, tmp_path / "results.json")


def test_a_real_model_scores_as_in_mmeval(oncelook, test_data, tmp_path):
    model = test_data / "models" / "darknet" / "mobilenet-yolo-voc.cfg"
    results = tmp_path / "results.json"
    oncelook("eval", "--data", test_data / "voc100", "-m", model, "--save-results", results)
    assert_agreement(oncelook, test_data / "voc100", results)
