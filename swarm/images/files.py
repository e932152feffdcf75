"""Finding the images of a folder, and the mask of each."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from swarm.data.files import natural_key
from swarm.data.table import some
from swarm.errors import require
from swarm.formats import OUTPUT_MARKER

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
_MASK_FOLDER = re.compile(
    r"(?i)(.*[_\- ])?(masks?|labels?|annotations?|seg|segmentations?|gt|truth|targets)([_\- ]\w+)?"
    r"|.*(ground[_\- ]?truth|\d_lesion)"
)
_MASK_ENDING = re.compile(r"(?i)[_\- .](segmentation|mask|lesion|seg|gt|label)$")
_IMAGE_FOLDER = re.compile(r"(?i)images?|imgs?")
# ISIC ships superpixels and attributes beside its images, and PH2 regions of colour.
_NEITHER = re.compile(r"(?i).*(_superpixels$|_attribute_|_roi/)")


class ImageEntry(NamedTuple):
    """An image's file and its mask's. `name` is the stem, with its folders if it is shared."""

    name: str
    image: Path
    mask: Path | None = None


def find_images(
    root: Path, mask_root: Path | None = None, *, outside: Sequence[Path] = (), masks: bool = True
) -> list[ImageEntry]:
    """List the images under a folder in natural order, each with its mask or none with one.

    Args:
        root: The folder, or one image.
        mask_root: A folder of masks that lies elsewhere.
        outside: Folders to pass over.
        masks: Whether to look for masks.

    Raises:
        InputError: There is no image, names clash, or only some images have a mask.
    """
    require(root.exists(), f"no such file or folder: {root}")
    if root.is_file():
        return [ImageEntry(root.stem, root)]
    apart = [folder.resolve() for folder in [*outside, *filter(None, [mask_root])]]
    files = list(_picture_paths(root, apart))
    stems = {file.stem.casefold() for file in files}
    images = [file for file in files if not _is_mask(file, stems)]
    require(images, f"{root} holds no JPEG, PNG, BMP or TIFF image")
    found = {root / file: file for file in set(files) - set(images)}
    if mask_root:
        require(mask_root.is_dir(), f"no such folder: {mask_root}")
        found = {mask_root / file: file for file in _picture_paths(mask_root, [])}
    counts = Counter(image.stem.casefold() for image in images)
    entries = [
        ImageEntry(
            image.stem if counts[image.stem.casefold()] == 1 else name_with_folders(image),
            root / image,
        )
        for image in images
    ]
    doubled = [
        name for name, n in Counter(entry.name.casefold() for entry in entries).items() if n > 1
    ]
    require(not doubled, f"two images in {root} share the name {some(doubled)}")
    require(
        found or not masks or len(counts) > len(images) / 2,
        f"every name occurs twice in {root}; if half are masks, set data.mask_path to their folder",
    )
    return _with_masks(entries, root, found) if masks and found else entries


def _picture_paths(root: Path, apart: Sequence[Path]) -> Iterator[Path]:
    """Walk `root` for pictures, as relative paths. What swarmtune wrote is never input."""
    for folder, inner, names in os.walk(root, followlinks=True):
        place = Path(folder)
        inner[:] = sorted(
            (
                name
                for name in inner
                if not name.startswith((".", "__MACOSX"))
                and not _is_output(place / name)
                and (place / name).resolve()
                not in [*apart, place.resolve(), *place.resolve().parents]
            ),
            key=natural_key,
        )
        for name in sorted(names, key=natural_key):
            file = (place / name).relative_to(root)
            is_picture = file.suffix.lower() in SUFFIXES and not name.startswith(".")
            if is_picture and not _NEITHER.match(file.with_suffix("").as_posix()):
                yield file


def _is_output(folder: Path) -> bool:
    """Whether to skip a folder as ours. Predicted masks may serve as masks, but no overlays."""
    if (folder.parent / OUTPUT_MARKER).exists() and folder.name == "overlays":
        return True
    return (folder / OUTPUT_MARKER).exists() and not _MASK_FOLDER.fullmatch(folder.name)


def _is_mask(file: Path, stems: set[str]) -> bool:
    for folder in reversed(file.parts[:-1]):  # The nearest folder that says what it holds.
        if _IMAGE_FOLDER.fullmatch(folder):
            break
        if _MASK_FOLDER.fullmatch(folder):
            return True
    ending = _MASK_ENDING.search(file.stem)  # Alone, skin_lesion.jpg is an image.
    return bool(ending and file.stem[: ending.start()].casefold() in stems)


def name_with_folders(file: Path) -> str:
    """The path without its suffix, and without the folders that say what kind of file it is."""
    kinds = (_MASK_FOLDER, _IMAGE_FOLDER)
    folders = [name for name in file.parts[:-1] if not any(k.fullmatch(name) for k in kinds)]
    return "/".join([*folders, file.stem])


def _with_masks(
    entries: Sequence[ImageEntry], root: Path, masks: dict[Path, Path]
) -> list[ImageEntry]:
    by_name: dict[str, set[Path]] = defaultdict(set)
    for path, relative in masks.items():
        for name in name_with_folders(relative), relative.stem:
            for spelling in name, _MASK_ENDING.sub("", name):
                by_name[spelling.casefold()].add(path)
    paired = []
    for entry in entries:
        own = by_name.get(name_with_folders(entry.image.relative_to(root)).casefold())
        own = own or by_name[entry.name.casefold()]
        own = {path for path in own if path.stem.casefold() == entry.image.stem.casefold()} or own
        require(len(own) < 2, f"{entry.image} has several masks: {some(sorted(own))}")
        paired.append(entry._replace(mask=next(iter(own), None)))
    lacking = [entry.image.name for entry in paired if not entry.mask]
    require(not lacking, f"no mask was found for {some(lacking)} in {root}")
    return paired
