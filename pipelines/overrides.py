"""Translating the `name=value` words that a user types into Hydra's override grammar.

That grammar reads 2024_01 as a number, takes a backslash for an escape, and allows only ASCII
outside quotes. So values are quoted where it would change or reject them. It cannot quote a key,
so such a key travels in hexadecimal, and `with_names_decoded` restores it in the composed settings.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from swarm.errors import require

# Settings that hold one name or path, whatever it looks like.
_TEXT = re.compile(
    r"out|scheduler|warm_start|earlier|tracking\.(uri|experiment)|(algorithm|baselines)\.label"
    r"|data\.(\w*path|name|target|positive|weight|group|decimal|encoding|timezone|channels\..+)"
    r"|data\.(group_pattern|samples\.(?!quantity$).+)"
    r"|task\.(calibrator|internal_standard|problem|objective|constraints|repair|estimator)"
    r"|task\.(encoder|encoder_path|folder|score_file|score_pattern|env\..+)"
)
# Settings that hold one such text, or a list of them.
_TEXTS = re.compile(
    r"earlier_value|data\.(drop|keep|categorical|order|time|missing|skip|samples|dedup\.(key|passes))"
    r"|task\.(references|inputs|families|command|score|templates)"
)
# Settings that map the user's names to plain values, so that a dot belongs to the name: Cy5.5.
_NAME_MAPS = re.compile(
    r"(earlier_assume|data\.dedup\.tolerance|data\.channels|task\.threshold)\.(.+)"
)
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*|0|[1-9][0-9]*")
_ENCODED_NAME = re.compile(r"_hex_((?:[0-9a-f]{2})+)")
_QUOTED = r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*\""""
# A quote counts only where a value begins, so that the apostrophe in `it's` opens nothing.
_PUNCTUATION = re.compile(rf"(?:^|(?<=[\[{{(,:]))\s*(?:{_QUOTED})|[\[\]{{}}(),]")


def for_hydra(words: Sequence[str], *, multirun: bool) -> list[str]:
    """Turn typed settings into overrides that keep the user's text as it is.

    Args:
        words: Settings such as `data.drop=[2024_01]`.
        multirun: Whether commas and functions such as `range(3)` make a sweep.

    Raises:
        InputError: A word is not of the form `name=value`.
    """
    return [_override(word, multirun) for word in words]


def with_own_data(overrides: list[str]) -> list[str]:
    """Add the neutral data config if a user's file is named, in place of the built-in data's."""
    keys = {override.partition("=")[0] for override in overrides}
    is_own = any(re.match(r"\+*data\.(path$|channels)", key) for key in keys)
    return ["data=own/${task}", *overrides] if is_own and "data" not in keys else overrides


def with_names_decoded(settings: Any) -> Any:
    """Restore the keys that `for_hydra` encoded, over any of that name from a config file."""
    if isinstance(settings, list):
        return list(map(with_names_decoded, settings))
    if not isinstance(settings, Mapping):
        return settings
    decoded: dict[Any, Any] = {}
    for key, value in settings.items():
        if encoded := _ENCODED_NAME.fullmatch(str(key)):
            key = bytes.fromhex(encoded[1]).decode(errors="surrogateescape")
        earlier, value = decoded.get(key), with_names_decoded(value)
        is_merged = isinstance(earlier, dict) and isinstance(value, dict)
        decoded[key] = {**decoded[key], **value} if is_merged else value
    return decoded


def quoted(text: str) -> str:
    """Write text as a value in Hydra's grammar. `${...}` in it is still interpolated."""
    return QuotedString(text, Quote.single).with_quotes()


def escaped(text: str) -> str:
    """Write text so that OmegaConf finds no interpolation in it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _override(word: str, multirun: bool) -> str:
    if word.startswith("~"):
        require(_parsed(word), f"cannot remove {word[1:]!r}; set it to null instead")
        return word
    typed_key, equals, value = word.partition("=")
    require(equals, f"{word!r} is no setting: write it as name=value")
    setting = typed_key.lstrip("+")
    key = _key(setting)
    value = _sweep(value, setting) if multirun else _value(value, setting)
    # Hydra cannot tell whether an encoded name exists, and neither can it add one to a number.
    is_forced = _ENCODED_NAME.search(f"{key}={value}") or _NAME_MAPS.fullmatch(setting)
    return f"{'++' if is_forced else typed_key.removesuffix(setting)}{key}={value}"


def _key(setting: str) -> str:
    if entry := _NAME_MAPS.fullmatch(setting):
        return f"{entry[1]}.{_name(entry[2])}"
    return setting if _parsed(f"{setting}=") else ".".join(map(_name, setting.split(".")))


def _name(name: str) -> str:
    is_plain = _PLAIN_NAME.fullmatch(name)
    return name if is_plain else f"_hex_{name.encode(errors='surrogateescape').hex()}"


def _sweep(text: str, setting: str) -> str:
    options = list(_items(call[1] if (call := re.fullmatch(r"choice\((.*)\)", text)) else text))
    if len(options) > 1 and all(options):
        return ",".join(_value(option, setting) for option in options)
    parsed = _parsed(f"key={text}")
    return text if parsed and parsed.is_sweep_override() else _value(text, setting)


def _value(text: str, setting: str, *, in_list: bool = False) -> str:
    text = text.strip()
    if re.fullmatch(_QUOTED, text) or (text in ("", "null") and not in_list):
        return text
    if _TEXT.fullmatch(setting):
        return quoted(text)
    brackets, items = text[:1] + text[-1:], filter(None, _items(text[1:-1]))
    if brackets == "[]":
        return f"[{','.join(_value(item, setting, in_list=True) for item in items)}]"
    if brackets == "{}" and (":" in text or text == "{}") and setting != "task.command":
        return f"{{{','.join(_entry(item, setting) for item in items)}}}"
    parsed = None if _TEXTS.fullmatch(setting) or "\\" in text else _parsed(f"key={text}")
    return text if parsed and not parsed.is_sweep_override() else quoted(text)


def _entry(text: str, setting: str) -> str:
    """Translate one `name:value` of a dictionary."""
    entry = re.fullmatch(rf"(?:({_QUOTED})|([^:]*?))\s*:(.*)", text, re.DOTALL)
    require(entry, f"{setting}: write {text!r} as name:value")
    assert entry
    name = entry[1][1:-1] if entry[1] else entry[2]
    return f"{_name(name)}:{_value(entry[3], f'{setting}.{name}')}"


def _items(text: str) -> Iterator[str]:
    """Split at the commas that lie outside all brackets and quotes."""
    start = depth = 0
    for mark in _PUNCTUATION.finditer(text):
        depth = max(depth + (mark[0] in ("[", "{", "(")) - (mark[0] in ("]", "}", ")")), 0)
        if mark[0] == "," and not depth:
            yield text[start : mark.start()].strip()
            start = mark.end()
    yield text[start:].strip()


def _parsed(override: str) -> Override | None:
    """What Hydra makes of an override, or None if its grammar rejects it."""
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException:
        return None
