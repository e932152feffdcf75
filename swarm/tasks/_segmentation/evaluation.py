"""Segmenting the test images, and scoring every step of the ablation at their full size."""

import io
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from swarm.arrays import Array, Flags
from swarm.images import pixels, scores
from swarm.images.cleanup import VOTES, voted
from swarm.images.collection import ImageCollection
from swarm.images.ensemble import OVERLAY_SIDE, Ensemble, Segmenter, write_result
from swarm.images.splitting import TEST
from swarm.tasks import Folders

FINAL = "with clean-up"
_BATCH_SIZE = 32  # Images in memory at once.
# A report holds every overlay, so each is made small: about 8 kB.
_PICTURE_SIDE = 384
_PICTURE_QUALITY = 55


def evaluate_ensemble(
    collection: ImageCollection,
    model: Ensemble,
    singles: Mapping[str, Sequence[Segmenter]],
    folders: Folders,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
    """Write the test images' masks and overlays, and score them.

    `singles` has each method's segmenters, which are scored one by one and averaged.

    Returns:
        The final scores by image; a small copy of each overlay; and every method's scores by image
        number, or None if there are no true masks.
    """
    test, output = collection.subset(TEST), folders.root / "masks"
    singles = singles if collection.file(test.rows[0], "mask") else {}
    # A member that is also scored alone runs once.
    segmenters: dict[int, Segmenter] = {id(member): member for member in model.members}
    segmenters |= {id(single): single for each in singles.values() for single in each}
    shutil.rmtree(output, ignore_errors=True)
    rows: list[dict[str, Any]] = []
    for start in range(0, len(test), _BATCH_SIZE):
        which = slice(start, start + _BATCH_SIZE)
        images = test.images(which)
        maps = {key: segmenter(images) for key, segmenter in segmenters.items()}
        for place, row in enumerate(test.rows[which].tolist()):
            ours = [maps[id(member)][place] for member in model.members]
            alone = {label: [maps[id(s)][place] for s in each] for label, each in singles.items()}
            rows += _of_image(collection, row, ours, alone, model, folders)
    table = pd.DataFrame(rows)
    final = table[table["method"] == FINAL].drop(columns="method").reset_index(drop=True)
    jpegs = [_reduced(output / f"overlays/{name}.jpg") for name in final["image"]]
    shown = final[["image"]].assign(jpeg=jpegs)
    ablation = table.dropna(axis=1).assign(image=pd.factorize(table["image"])[0])
    return final, shown, ablation if "dice" in final else None


def _of_image(
    collection: ImageCollection,
    row: int,
    member_maps: Sequence[Array],
    singles: Mapping[str, Sequence[Array]],
    model: Ensemble,
    folders: Folders,
) -> Iterator[dict[str, Any]]:
    """Write one image's mask and overlay, and give its scores under each method."""
    name = collection.table["name"][row]
    image_file, mask_file = collection.file(row, "image"), collection.file(row, "mask")
    assert image_file
    image, size = pixels.read_image(image_file, OVERLAY_SIDE)
    truth = pixels.read_mask(mask_file) if mask_file else None
    mask = pixels.from_canvas(model.combine(member_maps), size)
    write_result(folders.root / "masks", name, mask, pixels.overlay(image, mask, truth))
    if truth is None:
        yield {"image": name, "method": FINAL}
        return

    def scored(method: str, masks: Sequence[Flags]) -> dict[str, Any]:
        each = [scores.overlap(pixels.from_canvas(mask, size), truth) for mask in masks]
        means = {score: np.mean([one[score] for one in each]) for score in each[0]}
        return {"image": name, "method": method, **means}

    for label, maps in singles.items():
        yield scored(label, [voted([one], "mean") for one in maps])
    for vote in VOTES:
        yield scored(f"{vote} vote", [voted(member_maps, vote, model.weights)])
    final = scores.overlap(mask, truth) | scores.hausdorff(mask, truth)
    yield {"image": name, "method": FINAL, **final}


def _reduced(overlay: Path) -> bytes:
    with Image.open(overlay) as image, io.BytesIO() as reduced:
        image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE), reducing_gap=1.0)
        image.save(reduced, "JPEG", quality=_PICTURE_QUALITY, optimize=True)
        return reduced.getvalue()
