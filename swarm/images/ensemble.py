"""A saved segmenter: members, their vote and the clean-up."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from swarm.arrays import Array, Flags
from swarm.errors import InputError, require
from swarm.formats import OUTPUT_MARKER, mark_as_output, write_json
from swarm.images import pixels
from swarm.images.cleanup import Cleanup, Vote, voted
from swarm.images.files import find_images
from swarm.images.pixels import Size

_OVERLAY_SIDE = 512


# For images of the working size, each pixel's probability of being lesion.
Segmenter = Callable[[Array], Array]


class EnsembleMember(Protocol):
    def __call__(self, images: Array) -> Array: ...

    def save(self, folder: Path, name: str) -> Mapping[str, Any]:
        """Write any files, and give what else there is to store."""


@dataclass(frozen=True)
class Ensemble:
    """`weights` are the members' validation Dice."""

    members: Sequence[EnsembleMember]
    size: Size
    weights: Sequence[float]
    vote: Vote
    cleanup: Cleanup

    def predict(self, image: Array | str | os.PathLike[str]) -> Flags:
        """The mask of an image file or an RGB array, at its full size."""
        if isinstance(image, str | os.PathLike):
            return self._segment(*pixels.read_image(Path(image), self.size.width))
        return self._segment(image := pixels.as_image(image), Size.of(image))

    def _segment(self, image: Array, size: Size) -> Flags:
        working = pixels.to_working(image, self.size)[None]
        return pixels.from_canvas(
            self.joined([member(working)[0] for member in self.members]), size
        )

    def joined(self, probabilities: Sequence[Array]) -> Flags:
        return self.cleanup(voted(probabilities, self.vote, self.weights))

    def write_masks(self, source: Path, output: Path) -> int:
        """A PNG for each image under `source`, with overlays in a sub-folder. Gives their count."""
        items = find_images(source, masks=False, outside=[output])
        is_free = not output.exists() or (output.is_dir() and not any(output.iterdir()))
        require(
            is_free or ((output / OUTPUT_MARKER).exists() and (output / "overlays").is_dir()),
            f"{output} holds files that are not predicted masks; choose another folder with -o",
        )
        failures = []
        for item in items:
            try:
                image, size = pixels.read_image(item.image, _OVERLAY_SIDE)
            except InputError as error:
                failures.append(str(error))
                continue
            mask = self._segment(image, size)
            write_result(output, item.name, mask, pixels.overlay(image, mask))
        done = len(items) - len(failures)
        require(not failures, f"{'; '.join(failures[:3])} ({done} of {len(items)} masks written)")
        return done

    def save(self, folder: Path, task: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        members = [member.save(folder, f"member{n}") for n, member in enumerate(self.members, 1)]
        about = vars(self) | {"task": task, "members": members, "cleanup": vars(self.cleanup)}
        write_json(folder / "model.json", about, "model")

    @classmethod
    def of(cls, stored: Mapping[str, Any], members: Sequence[EnsembleMember]) -> "Ensemble":
        size, cleanup = Size(*stored["size"]), Cleanup(**stored["cleanup"])
        return cls(members, size, stored["weights"], stored["vote"], cleanup)


def write_result(output: Path, name: str, mask: Flags, overlay: bytes) -> None:
    mark_as_output(output)
    for path, content in (f"{name}.png", pixels.as_png(mask)), (f"overlays/{name}.jpg", overlay):
        (output / path).parent.mkdir(parents=True, exist_ok=True)
        (output / path).write_bytes(content)
