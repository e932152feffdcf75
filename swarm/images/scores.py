"""How well a mask matches the true one."""

import math

import numpy as np

from swarm.arrays import Flags, Floats
from swarm.images.opencv import cv2

_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)


def overlap(mask: Flags, truth: Flags) -> dict[str, float]:
    """Dice, Jaccard, accuracy, sensitivity and specificity, by name.

    A share of nothing is 1: two empty masks agree, and no lesion is no lesion missed.
    """
    found, real, both = (int(np.count_nonzero(region)) for region in (mask, truth, mask & truth))
    neither = mask.size - found - real + both

    def share(part: int, whole: int) -> float:
        return part / whole if whole else 1.0

    return {
        "dice": share(2 * both, found + real),
        "jaccard": share(both, found + real - both),
        "accuracy": share(both + neither, mask.size),
        "sensitivity": share(both, real),
        "specificity": share(neither, mask.size - real),
    }


def hausdorff(mask: Flags, truth: Flags) -> dict[str, float]:
    """The Hausdorff distance between the outlines in pixels, and its 95th percentile.

    If one mask alone is empty, both are the image's diagonal.
    """
    from scipy.spatial import KDTree

    ours, theirs = _outline(mask), _outline(truth)
    if len(ours) and len(theirs):
        distances = np.append(KDTree(ours).query(theirs)[0], KDTree(theirs).query(ours)[0])
    else:
        distances = np.array([math.hypot(*mask.shape) if len(ours) or len(theirs) else 0.0])
    return {"hausdorff": float(distances.max()), "hausdorff95": float(np.percentile(distances, 95))}


def _outline(mask: Flags) -> Floats:
    region = np.ascontiguousarray(mask).view(np.uint8)
    inner = cv2.erode(region, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.column_stack(np.divmod(np.flatnonzero(region > inner), mask.shape[1])).astype(float)
