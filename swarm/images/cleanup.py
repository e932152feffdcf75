"""Combining the members' probabilities into one mask, and cleaning that mask up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from swarm.arrays import Array, Flags
from swarm.errors import require
from swarm.images.opencv import cv2
from swarm.images.pixels import CANVAS

Vote = Literal["majority", "weighted", "mean"]
VOTES: tuple[Vote, ...] = ("mean", "majority", "weighted")


def voted(
    probabilities: Sequence[Array],
    vote: Vote,
    weights: Sequence[float] = (),
    threshold: float = 0.5,
) -> Flags:
    """Combine one image's probability maps into a mask of the canvas's size.

    A tie is background. `weights` has one for each map, and counts in a weighted vote only.
    `threshold` applies to the mean in a mean vote, and to each member in the others.
    """
    maps = [cv2.resize(own, CANVAS, interpolation=cv2.INTER_LINEAR) for own in probabilities]
    if vote == "mean":
        return np.asarray(sum(maps) > len(maps) * threshold)
    shares = weights if vote == "weighted" and any(weights) else [1.0] * len(maps)
    votes = (np.float32(share) * (own > threshold) for share, own in zip(shares, maps, strict=True))
    return np.asarray(sum(votes) > 0.500001 * sum(shares))


@dataclass(frozen=True, kw_only=True)
class Cleanup:
    """Morphological clean-up of a mask. Lengths are percentages of the image's long side.

    Args:
        threshold: The probability above which the vote calls a pixel lesion.
        least_area: Drop regions under this percentage of the image, but never the largest.
        largest: Keep the largest region alone.
        fill: Fill holes, or the convex hull of each region too.
        grow: Dilate, or if negative erode.
        swell: Dilate further, by this percentage of the lesion's radius.
        smooth: The deviation of a Gaussian, or the radius of a closing and then an opening.
        smoothing: Which of those.
    """

    threshold: float = 0.5
    least_area: float = 0.1
    largest: bool = False
    fill: Literal["none", "holes", "hull"] = "holes"
    grow: float = 0.0
    swell: float = 0.0
    smooth: float = 0.0
    smoothing: Literal["gaussian", "close_open"] = "gaussian"

    def __post_init__(self) -> None:
        require(0 < self.threshold < 1, "the vote's threshold must lie between 0 and 1")

    def of_vote(
        self, probabilities: Sequence[Array], vote: Vote, weights: Sequence[float] = ()
    ) -> Flags:
        """Vote on the members' maps of one image, and clean the mask up."""
        return self(voted(probabilities, vote, weights, self.threshold))

    def __call__(self, mask: Flags) -> Flags:
        region, pixel = mask.view(np.uint8), max(mask.shape) / 100
        outlines, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not outlines:
            return mask
        areas = np.array([cv2.contourArea(outline) for outline in outlines])
        least = np.inf if self.largest else self.least_area / 100 * mask.size
        kept = np.zeros_like(region)
        for place in np.flatnonzero((areas >= least) | (areas == areas.max())).tolist():
            outline = cv2.convexHull(outlines[place]) if self.fill == "hull" else outlines[place]
            cv2.drawContours(kept, [outline], -1, (1,), cv2.FILLED)
        kept = kept & region if self.fill == "none" else kept
        radius = np.sqrt(np.count_nonzero(kept) / np.pi)
        kept = _dilated(kept, self.grow * pixel + self.swell / 100 * radius)
        smoothed, reach = kept, self.smooth * pixel
        if reach >= 0.5 and self.smoothing == "gaussian":
            smoothed = (cv2.GaussianBlur(kept * np.uint8(255), (0, 0), reach) > 127).view(np.uint8)
        elif reach >= 1:
            smoothed = _dilated(_dilated(_dilated(kept, reach), -2 * reach), reach)
        # Smoothing or erosion may wipe a small lesion out.
        return next(step for step in (smoothed, kept, region) if step.any()).view(bool)


def _dilated(region: Array, by: float) -> Array:
    """Dilate by a disc of this radius, or erode if it is negative, by a distance transform."""
    if abs(by) < 1:
        return region
    distance = cv2.distanceTransform(1 - region if by > 0 else region, cv2.DIST_L2, 5)
    return (distance <= by if by > 0 else distance > -by).view(np.uint8)
