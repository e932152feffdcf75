"""Finding and reading a problem's YAML file."""

import re
from pathlib import Path
from typing import Any

import yaml

from swarm.errors import InputError, one_line, require, unknown

EXAMPLES = Path(__file__).parent / "examples"


def problem_file(source: str) -> Path:
    """The YAML file of that path, or of that example. Raises `InputError` if there is none."""
    examples = {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}
    if Path(source).suffix.lower() in (".yaml", ".yml"):
        require(Path(source).is_file(), f"no such file: {source}")
        return Path(source)
    if source not in examples:
        raise unknown("example", source, examples)
    return examples[source]


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as Hydra and YAML 1.2 do."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The settings in a file. Raises `InputError` if it holds none, or is not YAML."""
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML ({one_line(error)})") from None
    require(isinstance(content, dict), f"{path} must hold settings, such as objective and space")
    return dict(content)
