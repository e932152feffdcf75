"""What each speed-up of SwarmSearchCV gains: the change in loss when it alone is turned off."""

import numpy as np

from .tuning import HELD_OUT, OURS, curve, run

# Each variant, and the share of the time limit at which it is judged. Racing needs rivals that were
# scored in full, so it is judged later.
VARIANTS = {
    "without racing": 0.5,
    "without good starts": 0.25,
    "without the surrogate": 0.25,
    "without the libraries' own loops": 0.25,
    "without reading the trees off": 0.25,
}


def compare(variant: str, share: float) -> None:
    changes = np.array(
        [
            curve(task, run(variant, task, share))[share] / curve(task, run(OURS, task))[share] - 1
            for task in HELD_OUT
        ]
    )
    print(
        f"{variant}: mean {changes.mean():+.2%} ± {changes.std(ddof=1) / len(changes) ** 0.5:.2%},"
        f" median {np.median(changes):+.2%}, worse on {np.sum(changes > 0)}"
        f" and better on {np.sum(changes < 0)} of {len(changes)}",
        flush=True,
    )


if __name__ == "__main__":
    for name, judged_at in VARIANTS.items():
        compare(name, judged_at)
