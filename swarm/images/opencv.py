"""OpenCV, which is an extra. Take `cv2` from here, and use it only inside functions.

The image tasks then load without it, so that they can name the extra, and so that any installation
can report on their stored studies.
"""

from typing import TYPE_CHECKING

from swarm.extras import has_extra

if TYPE_CHECKING or has_extra("images"):
    import cv2 as cv2
else:
    cv2 = None
