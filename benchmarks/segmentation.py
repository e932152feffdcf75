"""Fuzzy c-means against scikit-fuzzy, and the ensembles' speed and memory.

python -m benchmarks.segmentation [MODEL ...], with SWARM_DATA set
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from skfuzzy import cmeans

import swarm
from swarm.images.pixels import as_png, read_image
from swarm.images.simulation import simulate_lesion

from .measure import command_cost, median_seconds, seconds, show


def theirs(lab: np.ndarray, seed: int) -> tuple[float, np.ndarray]:
    start = np.random.default_rng(seed).random((2, len(lab)))
    points, start = lab.T.astype(float), start / start.sum(axis=0)
    started = time.perf_counter()
    memberships = cmeans(points, 2, 2.0, error=1e-3, maxiter=100, init=start)[1]
    return time.perf_counter() - started, memberships.argmax(axis=0)


def clustering(images: list[np.ndarray], name: str, target: str) -> float:
    times, alike = [], []
    for seed, image in enumerate(images):
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).reshape(-1, 3)
        taken, labels = theirs(lab, seed)
        same = np.mean(swarm.fuzzy_cmeans(lab).labels == labels)
        alike.append(max(same, 1 - same))
        ours = [
            median_seconds(lambda s, p=p: swarm.fuzzy_cmeans(p, seed=s)) for p in (lab, lab / 1)
        ]
        times.append([taken, *ours])
    peer, as_bytes, as_floats = np.mean(times, axis=0)
    show(f"{name}: scikit-fuzzy", 1e3 * peer, "ms")
    show(f"{name}: ours, from bytes", peer / as_bytes, "x", target)
    show(f"{name}: ours, from floats", peer / as_floats, "x", target)
    show(f"{name}: labels alike, at least {min(alike):.2%}", 100 * np.mean(alike), "%", "99")
    return peer


def memory_of_study(count: int) -> float:
    image, mask = simulate_lesion(np.random.default_rng(0))
    mask = as_png(cv2.resize(mask.view(np.uint8), (3648, 2736)).view(bool))
    with tempfile.TemporaryDirectory() as name:
        for kind in "images", "masks":
            (Path(name) / kind).mkdir()
        for number in range(count):
            image, _ = simulate_lesion(np.random.default_rng(number))
            cv2.imwrite(f"{name}/images/{number}.jpg", cv2.resize(image, (3648, 2736)))
            (Path(name) / f"masks/{number}.png").write_bytes(mask)
        short = ["budget=2", "task.cleanup.budget=3", "baselines=[]", "workers=1"]
        return command_cost(["swarm", "run", "task=fcm", "data.path=.", *short], name)[1]


def main() -> None:
    data = Path(os.environ["SWARM_DATA"]) / "isic2017"
    small = [read_image(file, 256)[0] for file in sorted(data.glob("train/images/*"))[::50]]
    full = [read_image(file, 4000)[0] for file in sorted(data.glob("full_size/images/*"))]
    peer = clustering(small, "256x192", "50")
    clustering(
        [cv2.resize(i, (1152, 868), interpolation=cv2.INTER_AREA) for i in full], "1 MP", "200"
    )
    for path in sys.argv[1:]:
        model = swarm.load_model(path)
        model.predict(small[0])
        each = np.mean([seconds(model.predict, image) for image in small])
        show(f"{path}: 256x192, over one scikit-fuzzy run", each / peer, "x", "under 1 for fcm")
        with tempfile.TemporaryDirectory() as folder:
            for suffix in "jpg", "png":
                file = Path(folder) / f"large.{suffix}"
                cv2.imwrite(str(file), cv2.resize(full[0], (3648, 2736)))
                taken = seconds(model.write_masks, file, Path(folder) / suffix)
                show(f"{path}: a 10 MP {suffix} to its mask and overlay", taken, "s", "1")
    for count in 20, 200:
        show(f"peak memory of a study of {count} images of 10 MP", memory_of_study(count), "GB")


if __name__ == "__main__":
    main()
