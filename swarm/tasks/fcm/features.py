"""A pixel's features: how it differs from the skin that would be there without the lesion."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from swarm.arrays import Array, Flags
from swarm.errors import require
from swarm.images.opencv import cv2
from swarm.images.pixels import Size

_DARK_SHARE = 0.35  # Below this share of the skin's lightness, a pixel may be a lens's surround.
_STICKER_TINT = 22  # Beyond this distance from the skin in Lab's a and b, it may be a sticker.
_RIM_SHARE = 0.12  # The width of the rim from which skin is sampled, as a share of the height.
_RIM_STRIDE = 7  # One pixel of the rim in so many is sampled.
_RIDGE = 0.003  # The penalty that keeps the skin's surface flat where the rim has gaps.
# Features are stored in 8 bits: skin is the middle level, and the rest lies within this range.
_SKIN_LEVEL = 128
_FEATURE_RANGE = 60


@dataclass(frozen=True, kw_only=True)
class MemberSettings:
    """The settings of one member. conf/task/fcm.yaml explains each.

    The defaults are plain fuzzy c-means.
    """

    colour: Literal["lab", "hsv"] = "lab"
    clusters: int = 2
    hair: int = 0
    blur: float = 0.0
    corners: bool = False
    light: float = 0.0
    second: float = 1.0
    third: float = 1.0
    texture: float = 0.0
    pale: float = 1.0
    floor: float = 0.0
    centre: float = 0.0
    gamma: float = 1.0
    level: float = 0.5
    opening: int = 0
    central: bool = False
    relent: float = 0.0

    def __post_init__(self) -> None:
        require(self.clusters >= 2, "a member needs 2 or more clusters")
        require(
            0 < self.level < 1 and self.gamma > 0, "level lies between 0 and 1, and gamma above 0"
        )
        require(
            min(self.hair, self.blur, self.texture) >= 0,
            "hair, blur and texture cannot be negative",
        )


class PixelGrid(NamedTuple):
    """Functions of each pixel's position.

    Attributes:
        radius: The squared distance from the centre, which is 1 at the middle of an edge.
        terms: The terms of a quadratic surface, with a row for each pixel.
    """

    radius: Array
    terms: Array


@cache
def pixel_grid(size: Size) -> PixelGrid:
    """The `PixelGrid` of images of this size."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y], axis=-1)
    return PixelGrid(x * x + y * y, terms.reshape(-1, terms.shape[-1]))


class PreparedImage(NamedTuple):
    """An image without artefacts, and its skin's colour. Both passes over it share this.

    Attributes:
        rows: The weighted channels, with a row for each pixel.
        in_view: The pixels that are neither a dark surround nor a sticker.
        rim: The rows from which the skin was sampled.
        flat: The skin's typical colour.
        surface: The coefficients by which uneven light departs from that.
    """

    rows: Array
    in_view: Flags
    rim: Array
    flat: Array
    surface: Array


def prepare_image(image: Array, settings: MemberSettings) -> PreparedImage:
    """Remove artefacts, convert the colours, blur, and fit the skin."""
    in_view = _in_view(image) if settings.corners else np.ones(image.shape[:2], bool)
    if settings.hair:  # A closing wipes out dark lines thinner than its disc.
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * settings.hair + 1,) * 2)
        image = cv2.morphologyEx(image, cv2.MORPH_CLOSE, disc)
    colours = _colours(image, settings.colour)
    channels = colours * np.array([1, settings.second, settings.third], np.float32)
    if settings.texture:
        slopes = (cv2.Sobel(colours[..., 0].copy(), cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
        roughness = cv2.GaussianBlur(cv2.magnitude(*slopes), (0, 0), 2)
        channels = np.dstack([channels, np.float32(settings.texture) * roughness])
    if settings.blur:
        channels = cv2.GaussianBlur(channels, (0, 0), settings.blur)
    rows = channels.reshape(-1, channels.shape[2])
    rim = _rim_pixels(in_view)
    return PreparedImage(
        rows, in_view, rim, *_fit_skin(rows[rim], pixel_grid(Size.of(image)).terms[rim])
    )


def pixel_features(prepared: PreparedImage, settings: MemberSettings) -> Array:
    """Each pixel's difference from the skin, as a row of 8-bit values.

    The skin is flat where `light` is 0, and the whole quadratic surface where it is 1.
    """
    rows, in_view, rim, flat, surface = prepared
    radius, terms = pixel_grid(Size.of(in_view))
    change = rows - (flat + terms @ (settings.light * surface).astype(np.float32))
    # A lesion is darker than skin, so what is lighter counts only by the weight `pale`.
    change[:, 0] -= np.float32(1 - settings.pale) * np.maximum(change[:, 0], 0)
    # Keep each difference's direction. Threshold, fade and compress its length.
    length = np.sqrt(np.einsum("ij,ij->i", change, change)) + np.float32(1e-3)
    beyond = np.maximum(length - np.float32(settings.floor * np.median(length[rim])), 0)
    fading = np.exp(np.float32(-settings.centre) * radius) * in_view
    wanted = (beyond * fading.ravel()) ** np.float32(settings.gamma)
    scale = wanted / length * np.float32(_FEATURE_RANGE / (wanted.max() + 1e-6))
    levels = change * scale[:, None] + np.float32(_SKIN_LEVEL + 0.5)
    return levels.astype(np.uint8)


def distance_from_skin(centres: Array) -> Array:
    """How far each cluster's centre lies from the skin, in feature levels."""
    return np.asarray(np.linalg.norm(centres - _SKIN_LEVEL, axis=1))


def _colours(image: Array, colour: str) -> Array:
    """Convert RGB to three channels, with lightness first."""
    if colour == "lab":
        return cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(np.float32)
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL))
    # Skin's hues lie on both sides of zero, and the hue of a grey means nothing.
    redness = hue.view(np.int8) * (saturation / np.float32(255))
    return np.dstack([value, saturation, redness])


def _in_view(image: Array) -> Flags:
    """Mask out what reaches in from the edge and is no skin: a dark surround, or a sticker."""
    lab, radius = cv2.cvtColor(image, cv2.COLOR_RGB2LAB), pixel_grid(Size.of(image)).radius
    few = lab[::4, ::4].reshape(-1, 3)
    light, a, b = np.median(few[few[:, 0] >= np.median(few[:, 0])], axis=0)
    is_dark = (lab[..., 0] < _DARK_SHARE * light) & (radius > 0.4)
    is_tinted = (
        np.abs(lab[..., 1] - np.float32(a)) + np.abs(lab[..., 2] - np.float32(b)) > _STICKER_TINT
    )
    foreign = np.zeros(radius.shape, bool)
    for suspect, edge in (is_dark, radius > 1.8), (is_tinted & ~is_dark, _edge(Size.of(image))):
        if (suspect & edge).any():
            count, regions = cv2.connectedComponents(suspect.view(np.uint8))
            is_foreign = np.bincount(regions[edge], minlength=count) > 0
            is_foreign[0] = is_foreign[regions[radius < 0.02]] = False
            foreign |= is_foreign[regions]
    return np.asarray(cv2.dilate(foreign.view(np.uint8), np.ones((7, 7), np.uint8)) == 0)


@cache
def _edge(size: Size) -> Flags:
    return np.pad(np.zeros((size.height - 4, size.width - 4), bool), 2, constant_values=True)


def _rim_pixels(in_view: Flags) -> Array:
    """A sample of the pixels along the edge of the view, which are mostly skin."""
    square = np.ones((2 * round(_RIM_SHARE * len(in_view)) + 1,) * 2, np.uint8)
    inner = cv2.erode(
        in_view.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    rim = np.flatnonzero(in_view & (inner == 0))[::_RIM_STRIDE]
    return rim if len(rim) > 20 else np.arange(0, in_view.size, _RIM_STRIDE)


def _fit_skin(samples: Array, basis: Array) -> tuple[Array, Array]:
    """Fit the rim's colour, and a surface through it by iteratively reweighted ridge."""
    # Where the lesion or an artefact reaches the rim, the paler half is the skin.
    flat = np.median(samples[samples[:, 0] >= np.median(samples[:, 0])], axis=0)
    misfit = samples - flat
    for _ in range(3):
        sizes = np.einsum("ij,ij->i", misfit, misfit)
        weighted = basis.T / (1 + sizes / (np.median(sizes) + 1e-3)) ** 2
        ridge = _RIDGE * weighted[0].sum() * np.diag([0, 1, 1, 1, 1])
        surface = np.linalg.solve(weighted @ basis + ridge, weighted @ (samples - flat))
        misfit = samples - flat - basis @ surface
    return flat, surface
