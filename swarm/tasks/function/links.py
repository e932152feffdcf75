"""Links, also where Windows refuses a symbolic one, as it does outside Developer Mode."""

import shutil
import sys
from pathlib import Path


def make_link(link: Path, target: Path) -> None:
    """Make the file or folder `target`, an absolute path, readable at the new path `link`."""
    try:
        link.symlink_to(target, target.is_dir())
    except OSError:
        if not target.is_dir():
            _share_file(link, target)
        elif sys.platform == "win32":
            import _winapi  # Python has no public way to make a junction.

            _winapi.CreateJunction(str(target), str(link))
        else:
            raise


def _share_file(link: Path, target: Path) -> None:
    try:
        link.hardlink_to(target)
    except OSError:  # It lies on another drive.
        shutil.copy2(target, link)
