"""A pixel's features: how it differs from the skin that would be there without the lesion.

Arrays have a row for each channel and a column for each pixel, along which NumPy vectorises.
"""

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
# The ridge penalty on each term, which keeps the skin's surface flat where the rim has gaps.
_PENALTY = 0.003 * np.diag([0, 1, 1, 1, 1])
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
        terms: The terms of a quadratic surface, with a row for each term.
    """

    radius: Array
    terms: Array


@cache
def pixel_grid(size: Size) -> PixelGrid:
    """The `PixelGrid` of images of this size."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    terms = np.stack([np.ones_like(x), x, y, x * x, y * y])
    return PixelGrid(x * x + y * y, terms.reshape(len(terms), -1))


class PreparedImage(NamedTuple):
    """An image without artefacts, and its skin's colour. Both passes over it share this.

    Attributes:
        channels: The weighted channels.
        in_view: The pixels that are neither a dark surround nor a sticker.
        rim: The pixels from which the skin was sampled.
        flat: The skin's typical colour, as a column.
        surface: For each channel, the coefficients by which uneven light departs from that.
    """

    channels: Array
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
    lightness, second, third = _colours(image, settings.colour)
    planes = [lightness, np.float32(settings.second) * second, np.float32(settings.third) * third]
    if settings.texture:
        slopes = (cv2.Sobel(lightness, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
        roughness = cv2.GaussianBlur(cv2.magnitude(*slopes), (0, 0), 2)
        planes.append(np.float32(settings.texture) * roughness)
    if settings.blur:
        planes = [cv2.GaussianBlur(plane, (0, 0), settings.blur) for plane in planes]
    channels, rim = np.array(planes).reshape(len(planes), -1), _rim_pixels(in_view)
    terms = pixel_grid(Size.of(image)).terms
    skin = _fit_skin(channels.take(rim, axis=1), terms.take(rim, axis=1))
    return PreparedImage(channels, in_view, rim, *skin)


def pixel_features(prepared: PreparedImage, settings: MemberSettings) -> Array:
    """Each pixel's difference from the skin, as a column of 8-bit values.

    The skin is flat where `light` is 0, and the whole quadratic surface where it is 1.
    """
    channels, in_view, rim, flat, surface = prepared
    radius, terms = pixel_grid(Size.of(in_view))
    skin = settings.light * surface
    skin[:, :1] += flat
    change = channels - skin.astype(np.float32) @ terms
    # A lesion is darker than skin, so what is lighter counts only by the weight `pale`.
    change[0] -= np.float32(1 - settings.pale) * change[0] * (change[0] > 0)
    # Keep each difference's direction. Threshold, fade and compress its length.
    length = np.sqrt(np.einsum("ij,ij->j", change, change)) + np.float32(1e-3)
    beyond = length - np.float32(settings.floor * _median(length[rim]))
    counts = (beyond > 0) & in_view.ravel()
    # By logarithms, since few processors vectorise `np.power`.
    faded = np.log(beyond * counts + ~counts) - np.float32(settings.centre) * radius.ravel()
    wanted = np.exp(np.float32(settings.gamma) * faded) * counts
    change *= wanted / length * np.float32(_FEATURE_RANGE / (wanted.max() + 1e-6))
    change += np.float32(_SKIN_LEVEL + 0.5)
    return np.asarray(change, np.uint8)


def distance_from_skin(centres: Array) -> Array:
    """How far each cluster's centre lies from the skin, in feature levels."""
    return np.asarray(np.sqrt(((centres - _SKIN_LEVEL) ** 2).sum(axis=1)))


def _median(values: Array) -> Array:
    """The median of floats along the last axis. `np.median` takes ten times as long on so few."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)


def _paler_half(samples: Array) -> Array:
    """The median colour of the paler half of some pixels, which is skin where a lesion is not."""
    return _median(samples.compress(samples[0] >= _median(samples[0]), axis=1))


def _planes(image: Array, conversion: int) -> Array:
    """Convert an RGB image's colours, and return a plane of floats for each channel."""
    return np.array(cv2.split(cv2.cvtColor(image, conversion)), np.float32)


def _colours(image: Array, colour: str) -> Array:
    """Convert RGB to three planes, with lightness first."""
    if colour == "lab":
        return _planes(image, cv2.COLOR_RGB2LAB)
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL))
    # Skin's hues lie on both sides of zero, and the hue of a grey means nothing.
    redness = hue.view(np.int8) * (saturation / np.float32(255))
    return np.array([value, saturation, redness])


def _in_view(image: Array) -> Flags:
    """Mask out what reaches in from the edge and is no skin: a dark surround, or a sticker."""
    lab, radius = _planes(image, cv2.COLOR_RGB2LAB), pixel_grid(Size.of(image)).radius
    light, a, b = _paler_half(lab[:, ::4, ::4].reshape(3, -1)).tolist()
    is_dark = (lab[0] < _DARK_SHARE * light) & (radius > 0.4)
    is_tinted = np.abs(lab[1] - a) + np.abs(lab[2] - b) > _STICKER_TINT
    foreign = np.zeros(radius.shape, bool)
    for suspect, edge in (is_dark, radius > 1.8), (is_tinted & ~is_dark, _edge(Size.of(image))):
        if (suspect & edge).any():
            count, regions = cv2.connectedComponents(suspect.view(np.uint8))
            is_foreign = np.bincount(regions[edge], minlength=count) > 0
            is_foreign[0] = is_foreign[regions[radius < 0.02]] = False
            foreign |= is_foreign.take(regions)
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
    flat = _paler_half(samples)[:, None]
    departures, basis = (samples - flat).astype(float), basis.astype(float)
    misfit = departures
    for _ in range(3):
        sizes = np.einsum("ij,ij->j", misfit, misfit)
        weights = 1 / (1 + sizes / (_median(sizes) + 1e-3)) ** 2
        weighted = basis * weights
        normal = weighted @ basis.T + weights.sum() * _PENALTY
        surface = cv2.solve(normal, weighted @ departures.T)[1].T
        misfit = departures - surface @ basis
    return flat, surface
