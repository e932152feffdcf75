"""The sections of a segmentation study."""

import io

import pandas as pd
from PIL import Image

from swarm.findings import Findings
from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Block, Picture, Points, Section, Table, shown
from swarm.reporting.data import data_section
from swarm.tasks._segmentation import CLEAN_UP, PLAIN, REFINED, UNTUNED
from swarm.tasks._segmentation.evaluation import FINAL

_CAUTION = "This is a research tool, not a medical device."
_CLAIMED_FOR = "cascade"  # The source's algorithm.


def sections(findings: Findings) -> list[Section]:
    facts, tables = findings.facts, findings.tables
    params = pd.DataFrame(
        [
            (part, name, value)
            for part, own in facts["metrics"]["best_params"].items()
            for name, value in own.items()
        ],
        columns=["part", "parameter", "value"],
        dtype=object,
    )
    model: list[Block] = [Table("best_params", "The settings that were chosen.", params)]
    found = [
        Section("Result", [*_result(findings), _gallery(tables["gallery"])], place=10),
        Section("The final model", model, place=60),
        data_section(findings),
    ]
    if "validation" in facts["metrics"]:
        members = pd.DataFrame(facts["members"].items(), columns=["member", "validation Dice"])
        model.append(Table("members", "Each member alone.", members))
    if "ablation" in tables:
        found.append(Section("Ablation", _ablation(findings), place=15))
    return found


def _result(findings: Findings) -> list[Block]:
    scores = findings.tables["image_scores"]
    if "dice" not in scores:
        return [f"{len(scores)} images were segmented, with no masks to score against. {_CAUTION}"]
    spread = scores.drop(columns="image").agg(["mean", "median", "std"]).T
    table = spread.rename(columns={"std": "deviation"}).rename_axis("score").reset_index()
    return [
        f"Over {len(scores)} test images, the ensemble's mean Dice is {scores['dice'].mean():.3f}"
        f" and its mean Jaccard {scores['jaccard'].mean():.3f}. {_CAUTION}",
        Table("test_scores", "Scores at each image's full size; distances in pixels.", table),
    ]


def _gallery(cases: pd.DataFrame) -> Picture:
    titles = list(cases["image"])
    caption = "The predicted outline in blue."
    if "dice" in cases:
        titles = [
            f"{drawing.short(name, 16)}: {dice:.2f}"
            for name, dice in zip(titles, cases["dice"], strict=True)
        ]
        caption = "The best, median and worst cases by Dice: the prediction blue, the truth green."
    across = len(cases) // 3 if "dice" in cases else 4
    figure, grid = drawing.panels(titles, across=across, height=1.9)
    for axes, jpeg in zip(grid, cases["jpeg"], strict=True):
        axes.imshow(Image.open(io.BytesIO(jpeg)))
        axes.set_axis_off()
    return Picture("gallery", caption, figure)


def _ablation(findings: Findings) -> list[Block]:
    scores, facts = findings.tables["ablation"], findings.facts
    means = scores.drop(columns="image").groupby("method", sort=False).mean().reset_index()
    losses = scores.assign(case="test", seed=scores["image"], loss=1 - scores["dice"])
    caption = "Means over the test images. An algorithm's row is the mean of its single members."
    vote = f"{facts['metrics']['best_params'][CLEAN_UP]['vote']} vote"
    methods, (of_swarm, of_vote, of_cleanup) = set(means["method"]), facts["claims"]
    untuned = UNTUNED if UNTUNED in methods else PLAIN
    swarm = _CLAIMED_FOR if _CLAIMED_FOR in methods else facts["own"]
    steps = [
        ("refining the centres", (PLAIN, REFINED), of_swarm),
        ("tuning by the swarm", (untuned, swarm), of_swarm),
        ("voting", (facts["own"], vote), of_vote),
        ("clean-up", (vote, FINAL), of_cleanup),
    ]
    sentences = [
        _verdict(name, losses[losses["method"].isin(pair)], *pair, claim)
        for name, pair, claim in steps
        if len(methods.intersection(pair)) == 2 and pair != (PLAIN, UNTUNED)
    ]
    return [
        Table("ablation", caption, means),
        "The source study's claims:",
        Points(sentences),
        *statistics.comparison(losses, FINAL, "test Dice", "ablation_tests", "image"),
    ]


def _verdict(name: str, losses: pd.DataFrame, before: str, after: str, claim: list[float]) -> str:
    dice = losses.groupby("method")["dice"].mean()
    gain, p = 100 * (dice[after] - dice[before]), statistics.paired_tests(losses, after)["p"][0]
    if gain <= 0 or p >= statistics.LEVEL:
        verdict = "does not appear"
    else:
        verdict = "appears" if gain >= claim[0] else "appears, but smaller"
    return (
        f"A gain of {claim[0]:g} to {claim[1]:g} points of Dice from {name} {verdict}:"
        f" {gain:+.1f} from {before} to {after} (p = {shown(float(f'{p:.2g}'))})."
    )
