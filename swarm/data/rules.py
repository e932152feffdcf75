"""The rules of reading that differ between releases. A model keeps those it was trained by."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadingRules:
    """How files become cells.

    Attributes:
        percent_as_fraction: 12.5% is 0.125, as a spreadsheet holds it, and not 12.5.
        strip_padding: Separators of another kind at the ends of the lines are no cells.
        skip_hidden_sheets: A workbook's hidden sheets are no data.
    """

    percent_as_fraction: bool = True
    strip_padding: bool = True
    skip_hidden_sheets: bool = True


CURRENT_RULES = ReadingRules()
# Version 1 of the model format stores no rules. These are the ones that it was read by.
VERSION_1_RULES = ReadingRules(
    percent_as_fraction=False, strip_padding=False, skip_hidden_sheets=False
)
