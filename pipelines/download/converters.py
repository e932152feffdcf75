"""From the bytes of a publisher's file to the bytes of ours."""

import gzip
import warnings
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

TURBINE = "R80711"
IMAGE_SIZE = (256, 192)


def r_table(content: bytes) -> bytes:
    """Convert an R data frame to CSV."""
    return _csv(_r_object(content))


def labelled_genes(content: bytes) -> bytes:
    """Convert an R list of the matrix `x` and the factor `y` to compressed CSV."""
    study = _r_object(content)
    table = pd.DataFrame(np.asarray(study["x"], float)).rename(columns=lambda at: f"V{at + 1}")
    table.insert(0, "label", study["y"])
    return gzip.compress(_csv(table), mtime=0)


def one_turbine(content: bytes) -> bytes:
    """Keep one turbine's rows of the wind farm, as compressed CSV."""
    farm = pd.read_csv(BytesIO(content), dtype=str)  # As text, so that no digit changes.
    return gzip.compress(_csv(farm[farm["Wind_turbine_name"] == TURBINE]), mtime=0)


def small_photograph(content: bytes) -> bytes:
    """Shrink an image to a JPEG of `IMAGE_SIZE`."""
    return _encoded(_resized(content, "RGB"), "JPEG")


def small_mask(content: bytes) -> bytes:
    """Shrink a mask to a black and white PNG of `IMAGE_SIZE`."""
    return _encoded(_resized(content, "L").point(lambda grey: 255 * (grey > 127)), "PNG")


def _r_object(content: bytes) -> Any:
    import rdata  # An extra, without which the sets can still be listed.

    with warnings.catch_warnings(action="ignore"):  # rdata warns twice before it refuses a file.
        (only,) = rdata.read_rda(BytesIO(content), default_encoding="utf-8").values()
    return only


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def _resized(content: bytes, mode: str) -> Image.Image:
    return Image.open(BytesIO(content)).convert(mode).resize(IMAGE_SIZE, Image.Resampling.BILINEAR)


def _encoded(image: Image.Image, kind: str) -> bytes:
    image.save(buffer := BytesIO(), kind)
    return buffer.getvalue()
