"""The model of a segmentation study: members, their vote and the clean-up."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from swarm.arrays import Array, Flags
from swarm.errors import InputError, require
from swarm.formats import OUTPUT_MARKER, mark_as_output, write_json
from swarm.images import pixels
from swarm.images.cleanup import Cleanup, Vote
from swarm.images.files import find_images
from swarm.images.pixels import Size

OVERLAY_SIDE = 512  # The least to which a JPEG is reduced as it is read for an overlay.
# For images of the working size, each pixel's probability of being lesion.
Segmenter = Callable[[Array], Array]


class EnsembleMember(Protocol):
    """A `Segmenter` that can be stored."""

    def __call__(self, images: Array) -> Array: ...

    def save(self, folder: Path, name: str) -> Mapping[str, Any]:
        """Write any files into `folder`, and return the rest as values for JSON."""


@dataclass(frozen=True)
class Ensemble:
    """A segmentation model whose members vote, after which the mask is cleaned up.

    Attributes:
        size: That of the images which the members see.
        weights: The members' validation Dice, for a weighted vote.
    """

    members: Sequence[EnsembleMember]
    size: Size
    weights: Sequence[float]
    vote: Vote
    cleanup: Cleanup

    def predict(self, image: Array | str | os.PathLike[str]) -> Flags:
        """Segment an image file or an RGB array, and return a boolean mask of its size.

        Raises:
            InputError: It cannot be read as an image.
        """
        if isinstance(image, str | os.PathLike):
            return self._segment(*pixels.read_image(Path(image), self.size.width))
        return self._segment(image := pixels.as_image(image), Size.of(image))

    def _segment(self, image: Array, size: Size) -> Flags:
        working = pixels.to_working(image, self.size)[None]
        return pixels.from_canvas(
            self.combine([member(working)[0] for member in self.members]), size
        )

    def combine(self, probabilities: Sequence[Array]) -> Flags:
        """Vote on the members' maps of one image, and clean the mask up."""
        return self.cleanup.of_vote(probabilities, self.vote, self.weights)

    def write_masks(self, source: Path, output: Path) -> int:
        """Write a PNG mask and an overlay for each image under `source`.

        Returns:
            How many images there were.

        Raises:
            InputError: `output` holds other files, or an image is unreadable. In that case the
                other images' masks are still written.
        """
        entries = find_images(source, masks=False, outside=[output])
        is_free = not output.exists() or (output.is_dir() and not any(output.iterdir()))
        require(
            is_free or ((output / OUTPUT_MARKER).exists() and (output / "overlays").is_dir()),
            f"{output} holds files that are not predicted masks; choose another folder with -o",
        )
        failures = []
        for entry in entries:
            try:
                image, size = pixels.read_image(entry.image, OVERLAY_SIDE)
            except InputError as error:
                failures.append(str(error))
                continue
            mask = self._segment(image, size)
            write_result(output, entry.name, mask, pixels.overlay(image, mask))
        done = len(entries) - len(failures)
        require(not failures, f"{'; '.join(failures[:3])} ({done} of {len(entries)} masks written)")
        return done

    def save(self, folder: Path, task: str) -> None:
        """Write model.json, which names `task` as its reader, and the members' files."""
        folder.mkdir(parents=True, exist_ok=True)
        members = [member.save(folder, f"member{n}") for n, member in enumerate(self.members, 1)]
        about = vars(self) | {"task": task, "members": members, "cleanup": vars(self.cleanup)}
        write_json(folder / "model.json", about, "model")

    @classmethod
    def of(cls, stored: Mapping[str, Any], members: Sequence[EnsembleMember]) -> "Ensemble":
        """Rebuild an ensemble from its model.json and its loaded members."""
        size, cleanup = Size(*stored["size"]), Cleanup(**stored["cleanup"])
        return cls(members, size, stored["weights"], stored["vote"], cleanup)


def write_result(output: Path, name: str, mask: Flags, overlay: bytes) -> None:
    """Write one image's mask, and its JPEG overlay into a sub-folder."""
    mark_as_output(output)
    for path, content in (f"{name}.png", pixels.as_png(mask)), (f"overlays/{name}.jpg", overlay):
        (output / path).parent.mkdir(parents=True, exist_ok=True)
        (output / path).write_bytes(content)
