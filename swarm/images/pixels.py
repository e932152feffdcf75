"""Reading and resizing. An image is 8-bit RGB, upright as a viewer shows it; a mask is boolean."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from swarm.arrays import Array, Flags
from swarm.errors import InputError, one_line, require
from swarm.images.opencv import cv2

MAX_PIXELS = 100_000_000
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations that swap width and height.
# A mask whose values stay within this holds labels, and not levels of grey.
_MOST_LABELS = 16


class Size(NamedTuple):
    """An image's width and height in pixels, in OpenCV's order."""

    width: int
    height: int

    @classmethod
    def of(cls, pixels: Array) -> "Size":
        return cls(pixels.shape[1], pixels.shape[0])

    @classmethod
    def working(cls, width: int) -> "Size":
        """The 4:3 size of this width, to which images are stretched."""
        return cls(width, width * 3 // 4)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


CANVAS = Size.working(256)  # Where masks are voted on and cleaned up.


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError  # As Pillow does, past a limit of its own.
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{path} has too many pixels; the limit is {MAX_PIXELS:,}") from None
    except Exception as error:  # Each format's decoder has errors of its own.
        cause = str(error) if isinstance(error, InputError) else one_line(error)
        raise InputError(
            f"cannot read {path}: {cause.replace(repr(str(path)), '').strip()}"
        ) from error


def read_image(path: Path, least: int) -> tuple[Array, Size]:
    """Read an image, upright, and return it with its full size.

    A JPEG may come reduced, to no fewer than `least` pixels a side, which is much quicker.

    Raises:
        InputError: The file is unreadable, or has over `MAX_PIXELS`.
    """
    with _opened(path) as picture:
        if picture.mode.startswith("RGB") and ";16" in str(picture.tile[:1]):
            # Pillow would keep the high byte alone, which is nearly empty for a 12-bit camera.
            deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            return as_image(np.asarray(deep)[..., ::-1]), Size.of(np.asarray(deep))
        size, turn = Size(*picture.size), picture.getexif().get(ExifTags.Base.Orientation)
        picture.draft("RGB", (least, least))
        is_drafted = picture.size != size
        upright = ImageOps.exif_transpose(picture)
        size = Size(*(size[:: -1 if turn in _SIDEWAYS else 1] if is_drafted else upright.size))
        is_deep = upright.mode.startswith(("I", "F"))
        return as_image(np.asarray(upright if is_deep else upright.convert("RGB"))), size


def as_image(pixels: Array) -> Array:
    """Convert grey, alpha and deeper samples to 8-bit RGB. Cameras fill 10 to 16 of 16 bits."""
    require(pixels.ndim in (2, 3) and pixels.size, "an image is an array of rows and columns")
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., :1]
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32))
        top = float(pixels.max())
        white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if top < 2**bits), top)
        pixels = cv2.convertScaleAbs(np.maximum(pixels, 0), alpha=255 / white).reshape(pixels.shape)
    return np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2))


def read_mask(path: Path) -> Flags:
    """Read a mask: 0/1, 0/255, labels, a colour on black or white, or an alpha channel.

    Raises:
        InputError: The file is unreadable, or has over `MAX_PIXELS`.
    """
    with _opened(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode in ("1", "L", "F") or upright.mode.startswith("I"):
            levels = np.asarray(upright)
        else:
            red, green, blue, alpha = np.asarray(upright.convert("RGBA")).transpose(2, 0, 1)
            levels = np.maximum(np.maximum(red, green), blue)
            palest = np.minimum(np.minimum(red, green), blue)
            if levels.min() > 127 and (levels - palest).max() > 63:  # A colour on white.
                levels = 255 - palest
            is_drawn_in_alpha = levels.min() == levels.max() and alpha.min() < alpha.max()
            levels = alpha if is_drawn_in_alpha else levels
    top = float(levels.max())
    background = levels.min() if levels.min() < top else 0
    faint, counts = np.unique(
        levels[(levels > background) & (levels <= top / 2)], return_counts=True
    )
    if counts.max(initial=0) > 10 * np.count_nonzero(levels > top / 2):
        # A few bright pixels do not outshine a faint region, unless that is the background.
        level, rim = faint[counts.argmax()], np.append(levels[[0, -1]], levels[:, [0, -1]])
        top = float(level) if np.median(rim) < level else top
    # Small values are labels. Large ones may be blurred at the edges, as JPEG does.
    return np.asarray(levels > (background if 1 < top <= _MOST_LABELS else top / 2))


def to_working(pixels: Array, size: Size) -> Array:
    """Lay an image on its long side, and stretch it to `size`."""
    lying = cv2.transpose(pixels) if pixels.shape[0] > pixels.shape[1] else pixels
    shrinks = lying.shape[1] > size.width
    return cv2.resize(lying, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def to_canvas(mask: Flags) -> Flags:
    """Resize a full-size mask to the canvas."""
    return np.asarray(to_working(mask.view(np.uint8) * np.uint8(255), CANVAS) > 127)


def from_canvas(mask: Flags, size: Size) -> Flags:
    """Resize a mask from the canvas to its image's size, with no steps in the outline."""
    levels: Array = mask.view(np.uint8) * np.uint8(255)
    levels = cv2.transpose(levels) if size.height > size.width else levels
    if max(size) > 2 * CANVAS.width:
        levels = cv2.GaussianBlur(levels, (0, 0), 0.7)
    return np.asarray(cv2.resize(levels, size, interpolation=cv2.INTER_LINEAR) > 127)


def overlay(image: Array, mask: Flags, truth: Flags | None = None, longest: int = 768) -> bytes:
    """Draw a JPEG of the image with the mask's outline in blue, and the true one in green."""
    scale = min(longest / max(image.shape), 1)
    size = Size(*(max(round(side * scale), 1) for side in Size.of(image)))
    drawn = cv2.cvtColor(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    for region, colour in (truth, (60, 220, 60)), (mask, (255, 110, 0)):
        if region is not None:
            small = cv2.resize(region.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
            outlines, _ = cv2.findContours(small, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
            cv2.drawContours(drawn, outlines, -1, colour, 1 + max(size) // 250)
    return cv2.imencode(".jpg", drawn)[1].tobytes()


def as_png(mask: Flags) -> bytes:
    """Encode a mask as a black and white PNG."""
    return cv2.imencode(".png", mask.view(np.uint8) * np.uint8(255))[1].tobytes()
