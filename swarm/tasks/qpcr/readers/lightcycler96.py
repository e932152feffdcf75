"""What the Roche LightCycler 96 does to RDML: identifiers for names, and results in extra files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from swarm.tasks.qpcr.plate import AMPLIFIED, Curve
from swarm.tasks.qpcr.readers.sheet import CALLS

PARTS = ("app_data.xml", "calculated_data.xml")
_GUID = re.compile(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")


def wrote(root: Element) -> bool:
    """Whether an RDML document identifies its samples as this instrument does."""
    return any(_GUID.fullmatch(sample.get("id", "")) for sample in root.iterfind("{*}sample"))


def complete(
    curves: Sequence[Curve], samples: Mapping[str | None, Element], parts: Sequence[Element]
) -> None:
    """Give the curves the names that the user typed, and the instrument's calls and standards.

    Args:
        curves: The curves of the RDML document, which are changed in place.
        samples: Its samples by id.
        parts: Those of the archive's `PARTS` that it has.
    """
    _add_results(curves, parts)
    for about in (curve.about for curve in curves):
        if _GUID.fullmatch(about.get("sample", "")):
            sample = samples.get(about.pop("sample"))
            if name := sample is not None and sample.findtext("{*}description"):
                about["sample"] = name
            elif about.get("role") == "ntp":  # A well that was given no sample is no control.
                del about["role"]
        # A target is "dye@gene", with an identifier for a gene that has no name.
        dye, _, gene = about.get("target", "").partition("@")
        about["target"] = gene if gene and not _GUID.fullmatch(gene) else dye


def _add_results(curves: Sequence[Curve], parts: Sequence[Element]) -> None:
    standards = {
        source.findtext("{*}graphId"): float(source.findtext("{*}standard") or "nan")
        for part in parts
        for source in part.iterfind(".//{*}dataSource/*")
    }
    by_place = {(c.about["number"], c.about.get("target")): c.about for c in curves}
    for number, graph in _graphs(parts):
        about = by_place.get((number, graph.get("targetId")), {})
        if graph.get("isExcluded") == "true":
            about["omitted"] = "yes"
        if call := CALLS.get(graph.findtext("{*}call", "").lower()):
            # It stores a Cq for every curve, but only a positive one means anything.
            about |= {"call": call} | ({"cq": np.inf} if call != AMPLIFIED else {})
        if standards.get(graph.get("id"), 0) > 0:
            about.setdefault("quantity", standards[graph.get("id")])


def _graphs(parts: Sequence[Element]) -> Iterator[tuple[str | None, Element]]:
    for reaction in (reaction for part in parts for reaction in part.iterfind(".//{*}react")):
        for graph in reaction.iterfind("{*}factGraph"):
            yield reaction.get("id"), graph
