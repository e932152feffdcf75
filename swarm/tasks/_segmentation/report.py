"""The sections of a segmentation study."""

import io
from collections.abc import Sequence

import pandas as pd
from PIL import Image

from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import Blocks, FigureBlock, ListBlock, Section, TableBlock, shown
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings
from swarm.tasks._segmentation import CLEAN_UP, PLAIN, REFINED, UNTUNED
from swarm.tasks._segmentation.evaluation import FINAL
from swarm.tasks._segmentation.findings import SegmentationResult

_CAUTION = "This is a research tool, not a medical device."
_CLAIMED_FOR = "cascade"  # The source's algorithm.


def sections(findings: StoredFindings) -> list[Section]:
    """Return the sections of a report that are this task's own."""
    result = findings.read(SegmentationResult)
    return [
        Section("Result", _result(result), place=10),
        Section("Ablation", _ablation(result), place=15),
        Section("The final model", _final_model(result), place=60),
        data_section(findings),
    ]


def _result(result: SegmentationResult) -> Blocks:
    if result.ablation is None or not (test := result.metrics.test):
        count = result.metrics.images
        yield f"{count} images were segmented, with no masks to score against. {_CAUTION}"
    else:
        yield (
            f"Over {result.ablation['image'].nunique()} test images, the ensemble's mean Dice is"
            f" {test['dice']:.3f} and its mean Jaccard {test['jaccard']:.3f}. {_CAUTION}"
        )
        spread = result.image_scores.drop(columns="image").agg(["mean", "median", "std"]).T
        table = spread.rename(columns={"std": "deviation"}).rename_axis("score").reset_index()
        yield TableBlock(
            "test_scores", "Scores at each image's full size; distances in pixels.", table
        )
    yield _gallery(result.gallery)


def _final_model(result: SegmentationResult) -> Blocks:
    rows = [
        (part, name, value)
        for part, own in result.metrics.best_params.items()
        for name, value in own.items()
    ]
    params = pd.DataFrame(rows, columns=["part", "parameter", "value"], dtype=object)
    yield TableBlock("best_params", "The settings that were chosen.", params)
    if result.metrics.validation:
        members = pd.DataFrame(result.members.items(), columns=["member", "validation Dice"])
        yield TableBlock("members", "Each member alone.", members)


def _gallery(cases: pd.DataFrame) -> FigureBlock:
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
    return FigureBlock("gallery", caption, figure)


def _ablation(result: SegmentationResult) -> Blocks:
    if (scores := result.ablation) is None:
        return
    means = scores.drop(columns="image").groupby("method", sort=False).mean().reset_index()
    losses = scores.assign(case="test", seed=scores["image"], loss=1 - scores["dice"])
    caption = "Means over the test images. An algorithm's row is the mean of its single members."
    vote = f"{result.metrics.best_params[CLEAN_UP]['vote']} vote"
    methods, (of_swarm, of_vote, of_cleanup) = set(means["method"]), result.claims
    untuned = UNTUNED if UNTUNED in methods else PLAIN
    swarm = _CLAIMED_FOR if _CLAIMED_FOR in methods else result.own
    steps = [
        ("refining the centres", (PLAIN, REFINED), of_swarm),
        ("tuning by the swarm", (untuned, swarm), of_swarm),
        ("voting", (result.own, vote), of_vote),
        ("clean-up", (vote, FINAL), of_cleanup),
    ]
    sentences = [
        _verdict(name, losses[losses["method"].isin(pair)], *pair, claim)
        for name, pair, claim in steps
        if len(methods.intersection(pair)) == 2 and pair != (PLAIN, UNTUNED)
    ]
    yield TableBlock("ablation", caption, means)
    yield "The source study's claims:"
    yield ListBlock(sentences)
    yield from statistics.comparison(losses, FINAL, "test Dice", "ablation_tests", "image")


def _verdict(
    name: str, losses: pd.DataFrame, before: str, after: str, claim: Sequence[float]
) -> str:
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
