"""The verdict and the sections of a segmentation study."""

import io
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from PIL import Image

from swarm.images.cleanup import VOTES
from swarm.reporting import drawing, statistics
from swarm.reporting.blocks import (
    Blocks,
    FigureBlock,
    ImagePictures,
    ListBlock,
    Section,
    TableBlock,
    ValueRange,
    counted,
    shown,
)
from swarm.reporting.comparison import StudySearches
from swarm.reporting.data import data_section
from swarm.reporting.findings import StoredFindings
from swarm.reporting.scores import best_paired_baseline
from swarm.reporting.search_verdict import search_gain
from swarm.reporting.verdict import ReportedScore, Verdict
from swarm.tasks._segmentation import CLEAN_UP, PLAIN, REFINED, UNTUNED
from swarm.tasks._segmentation.evaluation import FINAL
from swarm.tasks._segmentation.findings import SegmentationResult

_CAUTION = "This is a research tool, not a medical device."
_CLAIMED_FOR = "cascade"  # The source's algorithm.
_GALLERY_WIDTH = 4  # Images in each of the gallery's three rows.
_FEW_IMAGES = 20  # Below this, one failure moves the mean Dice by more than 0.04.
_MISSED = 0.5  # The Dice below which a mask is more wrong than right.


def verdict(findings: StoredFindings, searches: StudySearches) -> Verdict:
    """Return what the study came to."""
    result = findings.read(SegmentationResult)
    metrics, members = result.metrics, counted(len(result.members), "member")
    first_case = next(iter(metrics.best_params))
    gain = search_gain(searches, first_case)
    if gain and len(searches.cases) > 1:
        remark = f"That is the search '{first_case}', one of {len(searches.cases)}."
        gain = replace(gain, remark=remark)
    unscored = Verdict(
        score=f"{counted(metrics.images or 0, 'image')} segmented, with no masks to score against",
        subject=f"An ensemble of {members}. Its masks are in masks/. {_CAUTION}",
        gain=gain,
        picture="gallery",
        settings={case: [params] for case, params in metrics.best_params.items()},
    )
    if result.ablation is None or not metrics.test:
        return unscored
    losses = _by_image(result.ablation)
    dice = losses.loc[losses["method"] == FINAL, "dice"]
    interval = statistics.mean_interval(dice)
    interval = interval and ValueRange(max(interval.low, 0.0), min(interval.high, 1.0))
    score = ReportedScore("test Dice", metrics.test["dice"], True, interval)
    own_steps = [result.own, FINAL, *(f"{vote} vote" for vote in VOTES)]
    means = losses.groupby("method", sort=False)["dice"].mean()
    rivals = means.drop(own_steps, errors="ignore")
    if baseline := best_paired_baseline(score, rivals, losses, FINAL, "image"):
        bare = shown(means[result.own])
        alike = f"A baseline has no vote or clean-up; without them, this study has {bare}."
        baseline = replace(baseline, evidence=f"{baseline.evidence} {alike}".strip())
    doubts = [f"It rests on only {counted(len(dice), 'test image')}."] * (len(dice) < _FEW_IMAGES)
    if missed := int((dice < _MISSED).sum()):
        doubts.append(f"Dice is below {_MISSED} on {missed} of the {len(dice)} test images.")
    doubts += _unproven_tuning(losses, result.own)
    return replace(
        unscored,
        score=score,
        subject=(
            f"An ensemble of {members}, on {counted(len(dice), 'test image')}. Its mean Jaccard is"
            f" {shown(metrics.test['jaccard'])}. {_CAUTION}"
        ),
        baseline=baseline,
        doubts=doubts,
    )


def _unproven_tuning(losses: pd.DataFrame, own: str) -> list[str]:
    """A sentence if the searched settings were tested against the untuned ones, and did not win."""
    untuned = _untuned_method(losses)
    if own == untuned or untuned not in set(losses["method"]):
        return []
    gain, p = _paired_gain(losses, untuned, own)
    if gain > 0 and p < statistics.LEVEL:
        return []
    return [
        "The searched settings are not shown to beat the untuned ones on the test images:"
        f" {gain:+.1f} points of Dice (p = {shown(float(f'{p:.2g}'))})."
    ]


def _untuned_method(losses: pd.DataFrame) -> str:
    return UNTUNED if UNTUNED in set(losses["method"]) else PLAIN


def _paired_gain(losses: pd.DataFrame, before: str, after: str) -> tuple[float, float]:
    """The points of Dice by which one method leads another, and the p of a test paired by image."""
    pair = losses[losses["method"].isin([before, after])]
    dice, p = pair.groupby("method")["dice"].mean(), statistics.paired_tests(pair, after)["p"][0]
    return 100 * (dice[after] - dice[before]), p


def _by_image(ablation: pd.DataFrame) -> pd.DataFrame:
    """Each method's loss on each image, as `statistics.paired_tests` takes it."""
    return ablation.assign(case="test", seed=ablation["image"], loss=1 - ablation["dice"])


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
    scores, jpegs = result.image_scores, result.gallery.drop_duplicates("image").set_index("image")
    if result.metrics.test:
        spread = scores.drop(columns="image").agg(["mean", "median", "std"]).T
        table = spread.rename(columns={"std": "deviation"}).rename_axis("score").reset_index()
        caption = "Scores of the ensemble at each image's full size; distances in pixels."
        yield TableBlock("test_scores", caption, table)
        scores = scores.sort_values("dice", kind="stable")
    outlines = "The prediction is outlined in blue" + ", and the truth in green" * (
        "dice" in scores
    )
    stored = scores[scores["image"].isin(jpegs.index)]
    yield _gallery(stored.join(jpegs["jpeg"], on="image"), outlines)
    pictures = ImagePictures(f"{outlines}.", list(map(jpegs["jpeg"].get, scores["image"])))
    caption = "Each test image, the worst first." if "dice" in scores else "Each image."
    yield TableBlock("images", caption, scores, pictures=pictures)


def _final_model(result: SegmentationResult) -> Blocks:
    rows = [
        (part, name, value)
        for part, own in result.metrics.best_params.items()
        for name, value in own.items()
    ]
    params = pd.DataFrame(rows, columns=["part", "parameter", "value"], dtype=object)
    yield TableBlock("best_params", "The settings that were chosen.", params)
    if result.kept_usual_cleanup:
        yield (
            "The vote and the clean-up are the usual ones: the search for them found none that is"
            " clearly better on the validation images."
        )
    if result.metrics.validation:
        members = pd.DataFrame(result.members.items(), columns=["member", "validation Dice"])
        yield TableBlock("members", "Each member alone.", members)


def _gallery(cases: pd.DataFrame, outlines: str) -> FigureBlock:
    """`cases` are sorted by their Dice, if they have one."""
    count = min(_GALLERY_WIDTH, len(cases))
    if "dice" in cases:
        best_first = cases[::-1]
        starts = dict.fromkeys([0, (len(cases) - count) // 2, len(cases) - count])
        cases = pd.concat(best_first[at : at + count] for at in starts).drop_duplicates("image")
        scored = zip(cases["image"], cases["dice"], strict=True)
        titles = [f"{drawing.short(name, 16)}: {dice:.2f}" for name, dice in scored]
        caption = f"The best, median and worst images by Dice. {outlines}."
    else:
        cases = cases[: 3 * count]
        titles, caption = list(cases["image"]), f"The first images. {outlines}."
    figure, grid = drawing.panels(titles, across=count, height=1.9)
    for axes, jpeg in zip(grid, cases["jpeg"], strict=True):
        axes.imshow(Image.open(io.BytesIO(jpeg)))
        axes.set_axis_off()
    return FigureBlock("gallery", caption, figure)


def _ablation(result: SegmentationResult) -> Blocks:
    if (scores := result.ablation) is None:
        return
    means = scores.drop(columns="image").groupby("method", sort=False).mean().reset_index()
    losses = _by_image(scores)
    caption = "Means over the test images. An algorithm's row averages the members that it tuned."
    vote = f"{result.metrics.best_params[CLEAN_UP]['vote']} vote"
    methods, (of_swarm, of_vote, of_cleanup) = set(means["method"]), result.claims
    swarm = _CLAIMED_FOR if _CLAIMED_FOR in methods else result.own
    steps = [
        ("refining the centres", (PLAIN, REFINED), of_swarm),
        ("tuning by the swarm", (_untuned_method(losses), swarm), of_swarm),
        ("voting", (result.own, vote), of_vote),
        ("clean-up", (vote, FINAL), of_cleanup),
    ]
    sentences = [
        _claim(name, losses, *pair, claim)
        for name, pair, claim in steps
        if len(methods.intersection(pair)) == 2 and pair != (PLAIN, UNTUNED)
    ]
    yield TableBlock(
        "ablation", caption, means, higher_is_better=dict.fromkeys(["dice", "jaccard"], True)
    )
    yield "The gains that the source study claims, against those found here:"
    yield ListBlock(sentences)
    yield from statistics.comparison(losses, FINAL, "test Dice", "ablation_tests", "image")


def _claim(name: str, losses: pd.DataFrame, before: str, after: str, claim: Sequence[float]) -> str:
    gain, p = _paired_gain(losses, before, after)
    if gain <= 0 or p >= statistics.LEVEL:
        verdict = "does not appear" if gain <= 0 else "is not shown beyond chance"
    else:
        verdict = "appears" if gain >= claim[0] else "appears, but smaller"
    return (
        f"A gain of {claim[0]:g} to {claim[1]:g} points of Dice from {name} {verdict}:"
        f" {gain:+.1f} from {before} to {after} (p = {shown(float(f'{p:.2g}'))})."
    )
