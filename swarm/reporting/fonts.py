"""The system's fonts, for the characters that Matplotlib's own font lacks."""

import logging
import re
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

MAIN_FONT = "DejaVu Sans"  # It comes with Matplotlib, and has Latin, Greek and Cyrillic.
_SANS_SERIF = re.compile("sans|gothic|hei|pingfang|segoe", re.IGNORECASE)
_PLACEHOLDERS = re.compile("last ?resort", re.IGNORECASE)  # It has a box for every character.
_log = logging.getLogger(__name__)


def add_fallback_fonts(figure: Figure) -> None:
    """Give each text in `figure` the installed fonts that it needs. Warn of any that is missing."""
    for axes in figure.axes:  # A category's label has no text until it is asked for.
        axes.get_xticklabels()
        axes.get_yticklabels()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = filter(None, map(_family_with, text.get_text()))
            text.set_fontfamily(list(dict.fromkeys([MAIN_FONT, *families])))


@cache
def _family_with(character: str) -> str | None:
    if not character.isprintable() or ord(character) in _coverage(font_manager.findfont(MAIN_FONT)):
        return MAIN_FONT
    for font in _system_fonts():
        if ord(character) in _coverage(font.fname):
            return font.name
    _ask_for(*_font_to_install(character))
    return None


@cache
def _coverage(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _system_fonts() -> list[font_manager.FontEntry]:
    """One file of each installed family, with those first that match the main font."""
    manager, installed = font_manager.fontManager, set(font_manager.findSystemFonts())
    # Matplotlib's list is cached on disk, and lacks any font that was installed since.
    for path in sorted(installed - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # It cannot use colour or bitmap fonts.
            manager.addfont(path)
    families: dict[str, font_manager.FontEntry] = {}
    for font in manager.ttflist:
        if font.fname in installed and not _PLACEHOLDERS.search(font.name):
            families.setdefault(font.name, font)
    return sorted(
        families.values(), key=lambda font: (not _SANS_SERIF.search(font.name), font.fname)
    )


def _font_to_install(character: str) -> tuple[str, str]:
    """A free font that has `character`, and its Debian package."""
    if unicodedata.category(character) == "So":  # Emoji and other pictures.
        return "Symbola", "fonts-symbola"
    if unicodedata.east_asian_width(character) in ("W", "F", "H"):
        return "Noto Sans CJK", "fonts-noto-cjk"
    script = unicodedata.name(character, "SYMBOLS").split()[0]
    return f"Noto Sans for {script.title()}", "fonts-noto-core"


@cache
def _ask_for(font: str, package: str) -> None:
    _log.warning(
        "No installed font has some characters of a figure, so it shows boxes. Install %s"
        " (on Debian or Ubuntu: apt install %s), and run this again.",
        font,
        package,
    )
