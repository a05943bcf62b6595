"""Seeded labels and results, and the reference programs' figures for them."""

import contextlib
import io
import json
import random

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def random_scene(seed, pictures=25):
    """COCO labels and results that sit on the protocol's edges.

    Boxes lie on a grid, so that overlaps tie and fall exactly on thresholds, and areas on the
    limits of their ranges. There are crowds, boxes of no size, pictures without labels or results,
    classes without either, and more than 100 results of a class in a picture.
    """
    rng = random.Random(seed)
    grid = rng.choice([0.1, 1, 8, 16])

    def box():
        sides = [rng.choice([0, 8, 16, 32, 32, 48, 96, 96, 160]) for _ in range(2)]
        return [grid * rng.randrange(int(120 / grid)) for _ in range(2)] + sides

    def near(original):
        return [max(0, value + grid * rng.randint(-2, 2)) for value in original]

    ids = rng.sample(range(1000), pictures)
    if seed % 4 == 3:
        ids = [f"p{number}" for number in ids]
    categories = rng.sample(range(40), 6)
    annotations, results = [], []
    for picture in ids:
        truths = []
        for _ in range(rng.choice([0, 1, 5, 20])):
            bbox = near(truths[-1]["bbox"]) if truths and rng.random() < 0.4 else box()
            truths.append(
                {
                    "id": len(annotations) + len(truths) + 1,
                    "image_id": picture,
                    "category_id": rng.choice(categories[:4]),
                    "bbox": bbox,
                    "area": bbox[2] * bbox[3] * rng.choice([1, 1, 0.5]),
                    "iscrowd": int(rng.random() < 0.12),
                }
            )
        annotations += truths
        for _ in range(rng.choice([0, 3, 30, 30, 30, 350])):
            category, bbox = rng.choice([*categories[1:5], 99]), box()
            if truths and rng.random() < 0.7:
                truth = rng.choice(truths)
                category, bbox = truth["category_id"], near(truth["bbox"])
            score = round(rng.random(), rng.choice([1, 1, 12]))
            if category != categories[0]:
                results.append(
                    {"image_id": picture, "category_id": category, "bbox": bbox, "score": score}
                )
    rng.shuffle(annotations)
    rng.shuffle(results)
    labels = {
        "images": [{"id": i, "file_name": f"{i}.png", "width": 300, "height": 300} for i in ids],
        "annotations": annotations,
        "categories": [{"id": i, "name": f"kind {i}"} for i in categories],
    }
    return labels, results


def write_scene(folder, labels, results):
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "results.json").write_text(json.dumps(results))
    return "--data", folder / "labels.json", "--detections", folder / "results.json"


def pycocotools_scorer(labels_file, results_file):
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(str(labels_file))
        scorer = COCOeval(labels, labels.loadRes(str(results_file)), "bbox")
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return scorer


def figures(oncelook, *arguments):
    return json.loads(oncelook("eval", *arguments, "--json", "-").stdout)
