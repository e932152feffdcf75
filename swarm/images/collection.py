"""A study's images: checked, split, and kept on disk as small working copies."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.format import open_memmap

from swarm.arrays import Array, Ints
from swarm.data.table import some
from swarm.errors import InputError, require
from swarm.fingerprint import fingerprint
from swarm.images import pixels
from swarm.images.copies import group_copies, thumbnail
from swarm.images.files import ImageEntry, find_images
from swarm.images.patients import ImageSet, PatientFinder, Patients
from swarm.images.pixels import CANVAS, Size
from swarm.images.simulation import write_simulated
from swarm.images.splitting import LEFT_OUT, TEST, TRAINING, VALIDATION, joined_groups, split_groups

MAX_IMAGES = 100_000
# Masks that typically cover this share of the image's border have the lesion in black.
_INVERTED_RIM = 0.9


@dataclass(frozen=True, kw_only=True)
class SimulatedImages:
    """The settings of `data.simulate`: how many images to draw, and from which seed."""

    images: int
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ImageSettings:
    """The `data` settings of a segmentation study. conf/data/images.yaml explains each."""

    name: str | None = None
    path: str | None = None
    mask_path: str | None = None
    test_path: str | None = None
    test_mask_path: str | None = None
    simulate: SimulatedImages | None = None
    metadata_path: str | None = None
    group: str | None = None
    group_pattern: str | None = None
    split: Literal["groups", "random"] = "groups"
    test_share: float = 0.25
    validation_share: float = 0.15
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.path or self.simulate, "data.path is not set: name a folder of images")
        require(not (self.path and self.simulate), "use data=images with a path")
        require(
            0 < self.test_share < 1 and 0 < self.validation_share < 1,
            "data.test_share and data.validation_share must lie between 0 and 1",
        )
        require(
            self.split == "groups" or not (self.metadata_path or self.group or self.group_pattern),
            "data.split=random takes no metadata_path, group or group_pattern",
        )

    @property
    def title(self) -> str:
        return self.name or Path(self.path or "simulated").resolve().name

    def entries(self) -> tuple[list[ImageEntry], list[ImageEntry]]:
        """Find the images under `path`, and those under `test_path`."""
        given = (self.path, self.mask_path, self.test_path, self.test_mask_path)
        path, masks, test, test_masks = (Path(p).expanduser() if p else None for p in given)
        apart = [folder for folder in (test, test_masks) if folder]
        own = find_images(path, masks, outside=apart) if path else []
        require(len(own) <= MAX_IMAGES, f"{len(own):,} images; the limit is {MAX_IMAGES:,}")
        return own, find_images(test, test_masks) if test else []

    def patients(self, own: Sequence[ImageEntry], test: Sequence[ImageEntry]) -> Patients:
        """Find the IDs of the patients and lesions of these images, if the split needs them."""
        if not (self.path and own and own[0].mask) or self.split == "random":
            return Patients(pd.DataFrame(index=range(len(own) + len(test))), [])
        metadata = Path(self.metadata_path).expanduser() if self.metadata_path else None
        folders = (self.path, own), (self.test_path, test)
        sets = [ImageSet(Path(root).expanduser(), entries) for root, entries in folders if root]
        return PatientFinder(metadata, self.group, self.group_pattern)(*sets)

    def source_key(self) -> str:
        """A digest of every image's and mask's name and content, and of their patients."""

        def digest(path: Path | None) -> bytes:
            return hashlib.sha256(path.read_bytes()).digest() if path else b""

        sets = self.entries()
        files = [[(i.name, digest(i.image), digest(i.mask)) for i in s] for s in sets]
        ids = self.patients(*sets).ids
        return fingerprint(files if ids.empty else [files, ids])


class ImageSubset(NamedTuple):
    """Some rows of a collection. It holds no pixels, so it is cheap to send to a worker."""

    folder: Path
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> "ImageSubset":
        return ImageSubset(self.folder, self.rows[:count])

    def images(self, which: Ints | slice = slice(None)) -> Array:
        """Read working copies, as an array of (image, row, column, RGB)."""
        return self._read("images", which)

    def masks(self, which: Ints | slice = slice(None)) -> Array:
        """Read true masks, of the canvas's size."""
        return np.unpackbits(self._read("masks", which), axis=-1).view(bool)

    def _read(self, kind: str, which: Ints | slice) -> Array:
        # Mapped anew each time, so that no page stays in this process.
        return np.asarray(np.load(self.folder / f"{kind}.npy", mmap_mode="r")[self.rows[which]])


class ImageCollection:
    """The images that `prepare_images` wrote into a folder.

    Attributes:
        table: Each image's name, files and size, its `group` of related images, and in `part`
            its side of the split.
        key: A digest of the training and validation images.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, pd.read_parquet(folder / "collection.parquet")
        self.key: str = self.table.attrs["tuning_key"]

    def subset(self, *names: str) -> ImageSubset:
        """The images of these sides, shuffled so that the first few are a fair sample."""
        ordered = self.table.sort_values("turn")
        rows = [ordered.index[ordered["part"] == name].to_numpy() for name in names]
        return ImageSubset(self.folder, np.concatenate(rows))

    def file(self, row: int, kind: str) -> Path | None:
        """The original `image` or `mask` of a row, if it has one."""
        name = self.table[kind][row]
        return self.folder / name if name else None  # Only simulated files are relative.


def prepare_images(settings: ImageSettings, size: Size, folder: Path) -> list[str]:
    """Check and split the images, and write them into `folder` as an `ImageCollection`.

    Returns:
        Notes on them, for the report.

    Raises:
        InputError: A file is unreadable, a mask does not fit, or there are too few images.
    """
    folder.mkdir(parents=True, exist_ok=True)
    own, test = settings.entries()
    if simulated := settings.simulate:
        write_simulated(folder / "simulated", simulated.images, simulated.seed)
        own = find_images(folder / "simulated")
    own = own if own[0].mask or not test else []  # Without masks, they have nothing to teach.
    entries, is_labelled = own + test, bool(own and own[0].mask)
    patients = settings.patients(own, test)
    table, thumbnails = _write_working_copies(entries, size, folder)
    original, rng = group_copies(thumbnails), np.random.default_rng(settings.seed)
    table["group"] = group = joined_groups(patients.ids.assign(original=original))
    is_given = np.arange(len(entries)) >= len(own)
    if is_labelled:
        rim, area = table["rim"][~is_given], table["area"][~is_given]
        require(rim.median() < _INVERTED_RIM, "the masks cover the rim: make lesions white")
        require(area.any(), "every mask is empty")
    # With nothing to tune on, every image is just segmented.
    shares = settings.test_share, settings.validation_share
    table["part"] = split_groups(group, is_given, *shares, rng) if is_labelled else TEST
    table["turn"] = np.append(rng.random(len(own)), np.ones(len(test)))
    counts = table["part"].value_counts()
    notes = [
        f"{len(entries)} images: " + ", ".join(f"{n} {name}" for name, n in counts.items()) + "."
    ]
    copies = [" = ".join(names) for _, names in table["name"].groupby(original) if len(names) > 1]
    notes += [f"Copies, kept on one side of each split: {some(copies)}."] * bool(copies)
    if patients.notes:
        notes += [*patients.notes, f"Each of {group.max() + 1} groups stays on one side."]
    if left_out := table["name"][table["part"] == LEFT_OUT].tolist():
        notes += [f"Left out, as a test image has the same picture or ID: {some(left_out)}."]
    notes += ["There are no masks, so nothing is tuned."] * (not is_labelled)
    tuning = table.loc[table["part"].isin([TRAINING, VALIDATION]), ["digest", "part", "turn"]]
    table.attrs["tuning_key"] = fingerprint([size, tuning])
    table.to_parquet(folder / "collection.parquet", index=False)
    return notes


def _write_working_copies(
    entries: Sequence[ImageEntry], size: Size, folder: Path
) -> tuple[pd.DataFrame, Array]:
    """Write small copies, and return a table of the images and their thumbnails.

    Every file is read whole, so that a bad one is named before any training.
    """
    shapes = {"images": (size.height, size.width, 3), "masks": (CANVAS.height, CANVAS.width // 8)}
    for kind, shape in shapes.items():
        open_memmap(folder / f"{kind}.npy", "w+", np.uint8, (len(entries), *shape))
    thumbnails: dict[int, Array] = {}

    def copy(row: int, entry: ImageEntry) -> dict[str, object] | str:
        try:
            image, full = pixels.read_image(entry.image, size.width)
            mask = pixels.read_mask(entry.mask) if entry.mask else np.zeros((1, 1), bool)
        except InputError as error:
            return str(error)
        if entry.mask and Size.of(mask) != full:
            return f"the mask {entry.mask} is {Size.of(mask)}, but its image, upright, is {full}"
        copies = {
            "images": pixels.to_working(image, size),
            "masks": np.packbits(pixels.to_canvas(mask), -1),
        }
        for kind, content in copies.items():
            open_memmap(folder / f"{kind}.npy", "r+")[row] = content
        thumbnails[row] = thumbnail(copies["images"])
        files = {
            "image": _path_to_store(entry.image, folder),
            "mask": _path_to_store(entry.mask, folder),
        }
        cover = {"area": mask.mean(), "rim": np.append(mask[[0, -1]], mask[:, [0, -1]]).mean()}
        return {
            "name": entry.name,
            **files,
            **cover,
            **full._asdict(),
            "digest": fingerprint(copies),
        }

    with ThreadPoolExecutor(2) as pool:  # Each holds one full-size image.
        rows = list(pool.map(copy, range(len(entries)), entries))
    faults = [row for row in rows if isinstance(row, str)]
    require(not faults, some(faults, 3))
    return pd.DataFrame(rows), np.array([thumbnails[row] for row in range(len(entries))])


def _path_to_store(path: Path | None, folder: Path) -> str:
    if not path:
        return ""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path.resolve())
