"""The U-Net ensembles on 400 of ISIC 2017's training images that none of them has seen.

python -m benchmarks.lesions [--release PATH], with SWARM_DATA set

PATH is the `swarm` command of release 0.3.0, installed elsewhere. Finished runs are kept in the
cache. All of them together take about an hour of CPU time.
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from .measure import CACHE, cached, show

FOLDER = CACHE / "lesions"
HELD_OUT, FEW = 400, 100


def write_folders() -> None:
    source = Path(os.environ["SWARM_DATA"]) / "isic2017/train"
    images = sorted((source / "images").iterdir())
    order = np.random.default_rng(0).permutation(len(images))
    parts = {"held": order[:HELD_OUT], "train": order[HELD_OUT:], "few": order[HELD_OUT:][:FEW]}
    for name, rows in parts.items():
        for image in (images[row] for row in rows):
            for file in image, source / f"masks/{image.stem}_segmentation.png":
                (target := FOLDER / name / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target)


def jaccards(name: str, command: str, *settings: str) -> pd.Series:
    """Run one study, print its cost and score, and return each held-out image's Jaccard."""

    def cpu_minutes() -> float:
        shared = ["data.test_path=held", "data.validation_share=0.1", f"out={name}"]
        before = os.times()
        subprocess.run([command, "run", "task=unet", *shared, *settings], cwd=FOLDER, check=True)
        after = os.times()
        return (sum(after[2:4]) - sum(before[2:4])) / 60

    show(f"{name}: CPU time", cached(f"lesions-{name}", cpu_minutes), "min")
    scores = pd.read_csv(FOLDER / name / "image_scores.csv", index_col="image")["jaccard"]
    show(f"{name}: Jaccard", scores.mean())
    return scores


def compare(what: str, ours: pd.Series, theirs: pd.Series, target: str) -> None:
    gains = ours - theirs
    margin, p = 1.96 * gains.sem(), wilcoxon(gains).pvalue
    show(f"{what} (within {margin:.3f}, p = {p:.1g})", gains.mean(), target=target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="swarm")
    release = parser.parse_args().release
    write_folders()
    encoder, bare = "task.encoder=resnet18", "baselines=[]"
    compare(
        "gain with 100 images",
        jaccards("few-pretrained", "swarm", "data.path=few", encoder, bare),
        jaccards("few-scratch", "swarm", "data.path=few", bare),
        "0.03",
    )
    compare(
        "gain with 1,600 images",
        jaccards("pretrained", "swarm", "data.path=train", encoder),
        jaccards("scratch", release, "data.path=train", bare),
        "0.02",
    )
    print(pd.read_csv(FOLDER / "pretrained/report/ablation.csv").to_string(index=False))


if __name__ == "__main__":
    main()
