"""Curves from RDML, the exchange format for qPCR: XML, usually in a zip archive."""

import io
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from swarm.data.limits import MAX_FILE_BYTES
from swarm.errors import require
from swarm.tasks.qpcr.plate import Curve, WellFacts


def curves_in(content: bytes) -> Iterator[Curve]:
    """Yield the curves of an RDML file. Each of its runs is a plate."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        require(parts, "the archive holds no XML file")
        part = next((p for p in parts if p.filename == "rdml_data.xml"), parts[0])
        require(part.file_size <= MAX_FILE_BYTES, "it unpacks to over 2 GiB")
        content = archive.read(part)
    root = ElementTree.fromstring(content)
    samples = {sample.get("id"): sample for sample in root.iterfind("{*}sample")}
    dyes = {t.get("id"): _reference(t, "dyeId") for t in root.iterfind("{*}target")}
    for run in root.iterfind("{*}experiment/{*}run"):
        for reaction in run.iterfind("{*}react"):
            sample = _reference(reaction, "sample")
            for data in reaction.iterfind("{*}data"):
                target = _reference(data, "tar")
                about = {"well": reaction.get("id"), "plate": run.get("id"), "sample": sample}
                about |= {"target": target, "dye": dyes.get(target)}
                about |= {"omitted": str(data.find("{*}excl") is not None)}
                facts = about | _of_sample(samples.get(sample), target)
                points = [
                    [float(point.findtext(f"{{*}}{name}") or "nan") for name in ("cyc", "fluor")]
                    for point in data.iterfind("{*}adp")
                ]
                if points:
                    yield Curve({k: v for k, v in facts.items() if v}, *np.transpose(points))


def _reference(parent: Element, name: str) -> str | None:
    """The id that a child refers to: as text in version 1.0, and later as an attribute."""
    child = parent.find(f"{{*}}{name}")
    return None if child is None else child.get("id") or child.text


def _of_sample(sample: Element | None, target: str | None) -> WellFacts:
    """A sample's role and quantity, which may differ from one target to another."""
    facts: WellFacts = {}
    for child in () if sample is None else sample:
        if child.get("targetId", target) != target:
            continue
        if child.tag.rpartition("}")[2] == "type":
            facts["role"] = child.text
        elif child.tag.rpartition("}")[2] == "quantity":
            facts["quantity"] = float(child.findtext("{*}value") or "nan")
    return facts
