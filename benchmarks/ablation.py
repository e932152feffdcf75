"""What each device buys: the loss at half the time limit when it alone is taken away."""

import numpy as np

from .measure import SEEDS
from .tuning import curve, run, time_limit
from .tuning_tasks import LARGE, TASKS

TUNED_ON = [TASKS[name] for name in ("diabetes", "room_occupancy", "cmapss")]
OF_SEARCH_CV = ["racing", "the surrogate", "good starts", "the cost model", "reading the trees off"]
LARGE_SECONDS = 20


def compare(device: str, whole: str, limits: dict) -> None:
    changes = []
    for task, limit in limits.items():
        with_it, without = (
            curve([run(tool, task, seed, own) for seed in SEEDS], np.array([limit]))[0]
            for tool, own in (
                (whole, limit if task is LARGE else None),
                (f"without {device}", limit),
            )
        )
        changes.append(f"{task.name} {without / with_it - 1:+.2%}")
    print(f"without {device}:", ", ".join(changes), flush=True)


def main() -> None:
    halves = {task: time_limit(task) / 2 for task in TUNED_ON}
    for device in OF_SEARCH_CV:
        compare(device, "SwarmSearchCV", halves)
    compare("stopping fits early", "swarm run", halves)
    LARGE.prepare()
    compare("the coarse sample", "swarm run", {LARGE: LARGE_SECONDS})


if __name__ == "__main__":
    main()
