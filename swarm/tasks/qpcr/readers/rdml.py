"""RDML 1.0 to 1.3, the exchange format for qPCR: XML, usually in a zip archive."""

import io
import re
import string
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from swarm.data.limits import check_bytes
from swarm.errors import require
from swarm.tasks.qpcr.plate import Curve, WellFacts, position
from swarm.tasks.qpcr.readers import lightcycler96
from swarm.tasks.qpcr.readers.sheet import FileContents

SUFFIXES = (".rdml", ".rdm", ".lc96p")
_MAIN_PART = "rdml_data.xml"
_SUBARRAY = 8  # The rows and columns of each block of an array that is labelled A1a1.
_COLUMNS_OF_PLATE = {"48": 8, "96": 12, "384": 24}


def read(stem: str, content: bytes) -> FileContents:
    """Read an RDML file's curves. Each run is a plate, but for runs that are dyes of one plate."""
    root, extensions = _documents(content)
    require(root.tag.rpartition("}")[2] == "rdml", "it is XML, but not RDML")
    samples = {sample.get("id"): sample for sample in root.iterfind("{*}sample")}
    dyes = {target.get("id"): _reference(target, "dyeId") for target in root.iterfind("{*}target")}
    plates: list[list[Curve]] = []
    seen: set[bytes] = set()
    for experiment in root.iterfind("{*}experiment"):
        runs = [list(_curves(run, samples, dyes)) for run in experiment.iterfind("{*}run")]
        curves = [curve for run in runs for curve in run]
        for curve in curves:
            curve.about["experiment"] = experiment.get("id", "")
        # Bio-Rad writes each group of wells once more, as an experiment of its own.
        own = {curve.about["well"].encode() + curve.readings.tobytes() for curve in curves}
        plates += [] if own <= seen else _joined(runs)
        seen |= own
    _name_plates(stem, plates)
    curves = [curve for plate in plates for curve in plate]
    _check_units(curves)
    if lightcycler96.wrote(root):
        lightcycler96.complete(curves, samples, extensions)
    return FileContents(curves, advice="its runs have no amplification data points (adp)")


def _documents(content: bytes) -> tuple[Element, list[Element]]:
    """The RDML document, and those that a LightCycler 96 stores beside it."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return ElementTree.fromstring(content), []
    archive = zipfile.ZipFile(io.BytesIO(content))
    sizes = {part.filename: part.file_size for part in archive.infolist()}
    check_bytes(sizes)
    names = [name for name in sizes if name.lower().endswith((".xml", ".rdml"))]
    require(names, "the archive holds no XML file")
    names = [_MAIN_PART if _MAIN_PART in names else names[0], *lightcycler96.PARTS]
    root, *extensions = (ElementTree.fromstring(archive.read(n)) for n in names if n in sizes)
    return root, extensions


def _curves(
    run: Element, samples: Mapping[str | None, Element], dyes: Mapping[str | None, str | None]
) -> Iterator[Curve]:
    # A missing Cq is undetermined only in a run that was analysed.
    undetermined = np.inf if run.find("{*}react/{*}data/{*}cq") is not None else np.nan
    reactions = run.findall("{*}react")
    numbers = [reaction.get("id", "") for reaction in reactions]
    wells = _well_names(numbers, run.find("{*}pcrFormat"))
    for reaction, number, well in zip(reactions, numbers, wells, strict=True):
        sample = _reference(reaction, "sample")
        for data in reaction.iterfind("{*}data"):
            points = [(_number(p, "cyc"), _number(p, "fluor")) for p in data.iterfind("{*}adp")]
            if not points:
                continue
            cycles, readings = np.transpose(points)
            require(np.isfinite(cycles).all(), f"a reading of well {well} has no cycle")
            require(len(set(cycles)) == len(cycles), f"well {well} has a cycle twice")
            target, cq, excluded = (
                _reference(data, "tar"),
                _number(data, "cq"),
                data.find("{*}excl"),
            )
            about: WellFacts = {"well": well, "number": number, "run": run.get("id", "")}
            about |= {"sample": sample, "target": target, "dye": dyes.get(target)}
            about["cq"] = undetermined if np.isnan(cq) else cq
            about["omitted"] = str(excluded is not None and excluded.text != "false")
            about |= _of_sample(samples.get(sample), target)
            yield Curve({k: v for k, v in about.items() if v is not None}, cycles, readings)


def _number(parent: Element, name: str) -> float:
    """Some programs write the decimal comma of their country."""
    number = float((parent.findtext(f"{{*}}{name}") or "nan").replace(",", "."))
    return number if np.isfinite(number) else np.nan


def _reference(parent: Element, name: str) -> str | None:
    """The id that a child refers to: as text in version 1.0, and later as an attribute."""
    child = parent.find(f"{{*}}{name}")
    return None if child is None else child.get("id") or child.text


def _well_names(ids: Sequence[str], layout: Element | None) -> Sequence[str]:
    """Positions for reactions that are numbered along a plate's rows. A rotor keeps its numbers."""
    if layout is None or not all(map(str.isdecimal, ids)):
        return ids
    numbers, labels = list(map(int, ids)), layout.findtext("{*}rowLabel")
    if plate := re.match(r"(48|96|384)-well plate", layout.text or ""):  # Version 1.0.
        return [position(number, _COLUMNS_OF_PLATE[plate[1]]) for number in numbers]
    rows, columns = _number(layout, "rows"), _number(layout, "columns")
    if labels == "123" or not (columns > 1 and all(0 < n <= rows * columns for n in numbers)):
        return ids
    name = _position_in_array if labels == "A1a1" else position
    return [name(number, int(columns)) for number in numbers]


def _position_in_array(number: int, columns: int) -> str:
    (down, row), (across, column) = (divmod(n, _SUBARRAY) for n in divmod(number - 1, columns))
    return f"{string.ascii_uppercase[down]}{across + 1}{string.ascii_lowercase[row]}{column + 1}"


def _of_sample(sample: Element | None, target: str | None) -> WellFacts:
    """A sample's role and quantity. What is said of this target overrules what is said of all."""
    facts: WellFacts = {}
    children = [] if sample is None else [c for c in sample if c.get("targetId", target) == target]
    for child in sorted(children, key=lambda child: "targetId" in child.attrib):
        if child.tag.rpartition("}")[2] == "type":
            facts["role"] = child.text
        elif child.tag.rpartition("}")[2] == "quantity":
            value, facts["unit"] = _number(child, "value"), child.findtext("{*}unit")
            facts["quantity"] = 1 / value if facts["unit"] == "dil" and value else value
    return facts


def _check_units(curves: Sequence[Curve]) -> None:
    units = defaultdict(set)
    for about in (curve.about for curve in curves):
        if about.get("role") == "std" and "unit" in about:
            units[about["plate"], about.get("target")].add(about["unit"])
    for (_, target), own in units.items():
        require(len(own) < 2, f"the standards of {target} mix the units {', '.join(sorted(own))}")


def _joined(runs: Sequence[list[Curve]]) -> list[list[Curve]]:
    """An experiment's plates, with the runs joined that read the same wells in other dyes."""
    plates: list[list[Curve]] = []
    for run in filter(None, runs):
        if plate := next((plate for plate in plates if _is_another_dye(run, plate)), None):
            plate += run
        else:
            plates.append(list(run))
    return plates


def _is_another_dye(run: Sequence[Curve], plate: Sequence[Curve]) -> bool:
    new, known = ({curve.about.get("dye") for curve in curves} for curves in (run, plate))
    if len(new) > 1 or None in new | known or new & known:
        return False
    samples = {curve.about["well"]: curve.about.get("sample") for curve in plate}
    shared = [curve.about for curve in run if curve.about["well"] in samples]
    if shared:
        return all(samples[about["well"]] == about.get("sample") for about in shared)
    # With no well in common, only the names can tell: "Amp Step 3_FAM" and "Amp Step 3_HEX".
    return len({c.about["run"].removesuffix(c.about["dye"]) for c in (run[0], plate[0])}) == 1


def _name_plates(stem: str, plates: Sequence[Sequence[Curve]]) -> None:
    """Name each after the file, and after its experiment and run where those tell plates apart."""
    firsts = [dict(plate[0].about) for plate in plates]
    has_several_runs = len({about["experiment"] for about in firsts}) < len(plates)
    has_experiments = len({about["experiment"] for about in firsts}) > 1
    for plate, first in zip(plates, firsts, strict=True):
        parts = [stem, first["experiment"] * has_experiments, first["run"] * has_several_runs]
        for curve in plate:
            curve.about["plate"] = " ".join(filter(None, parts))
