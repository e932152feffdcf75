"""Finding images that are copies of one another, so that a split can keep them together."""

import numpy as np

from swarm.arrays import Array, Ints
from swarm.images.opencv import cv2

# Thumbnails are square, so that they can be compared after a quarter turn.
_THUMBNAIL_SIDE = 16
# The most that copies' thumbnails differ, as a root mean square. On ISIC 2017, a small JPEG is
# within 1.4 of its original, while all but three pairs of different images are over 5 apart.
_MAX_GAP_IN_LEVELS = 2.0
# The same as a share of their contrast, which keeps two nearly blank images apart. Those JPEGs
# reach 0.24 where the lesion is faint.
_MAX_GAP_IN_CONTRAST = 0.25
_ROUNDING_GAP = 1.0  # Rounding to 8 bits can make this much, however faint the image.


def thumbnail(image: Array) -> Array:
    """Shrink an RGB image to what `group_copies` compares."""
    return cv2.resize(image, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)


def group_copies(thumbnails: Array) -> Ints:
    """Number the images, alike where one is another resized, saved again, flipped or turned."""
    from scipy.spatial import KDTree

    count = len(thumbnails)
    contrast = thumbnails.std(axis=(1, 2), dtype=np.float32).mean(axis=1)
    limits = np.clip(_MAX_GAP_IN_CONTRAST * contrast, _ROUNDING_GAP, _MAX_GAP_IN_LEVELS)
    # Two thumbnails are at least as far apart as the means of their rows, which a tree can search.
    tree, links = KDTree(thumbnails.mean(axis=(2, 3))), []
    for side in thumbnails, thumbnails[:, ::-1]:
        for turned in (np.rot90(side, quarters, axes=(1, 2)) for quarters in range(4)):
            near = tree.query_ball_point(turned.mean(axis=(2, 3)), limits * _THUMBNAIL_SIDE**0.5)
            for image, others in enumerate(map(np.array, near)):
                if len(others):
                    squares = (thumbnails[others] - turned[image].astype(np.float32)) ** 2
                    is_copy = squares.mean(axis=(1, 2, 3)) <= limits[image] ** 2
                    links += [(image, other) for other in others[is_copy].tolist()]
    return linked_groups(np.array(links), count)


def linked_groups(links: Ints, count: int) -> Ints:
    """Number `count` images, alike where a chain of `links`, each a row of two, joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links)), links.T), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
