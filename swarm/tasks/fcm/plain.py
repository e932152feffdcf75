"""The plain baseline: scikit-fuzzy on the Lab pixels, with the darker cluster as the lesion."""

from dataclasses import dataclass

import numpy as np

from swarm.arrays import Array
from swarm.images import clustering
from swarm.images.opencv import cv2
from swarm.tasks.fcm.member import Refinement


@dataclass(frozen=True)
class PlainFcm:
    """The baseline segmenter: two clusters of raw pixels, whose centres a swarm may refine."""

    refinement: Refinement | None = None

    def __call__(self, images: Array) -> Array:
        return np.array([self._probabilities(image) for image in images], np.float32)

    def _probabilities(self, image: Array) -> Array:
        from skfuzzy import cmeans

        lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).reshape(-1, 3)
        points = np.ascontiguousarray(lab.T, float)
        start = np.random.default_rng(0).dirichlet([1, 1], len(lab)).T  # Its `seed` is global.
        centres = cmeans(points, 2, 2.0, error=1e-3, maxiter=100, init=start)[0]
        if self.refinement:
            centres = self.refinement(clustering.histogram(lab.T), centres, 0)
        lesion = clustering.memberships(points, centres, 2.0)[centres[:, 0].argmin()]
        return lesion.reshape(image.shape[:2])
