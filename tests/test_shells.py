"""Every command that the project shows must give its program the same words in bash and in zsh.

The shells read each one as if it were pasted. No program runs: a handler notes the words.
"""

import ast
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")]
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "reports/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES += [ROOT / "CHANGELOG.md"]
SHELLS = {
    "as written": ["bash", "--norc", "+B", "-f"],  # It expands neither braces nor patterns.
    "bash": ["bash", "--norc", "-O", "failglob", "-i"],
    "zsh": ["zsh", "--no-rcs", "+Z", "-i"],  # As on macOS, where # starts no comment.
}
PRELUDE = r"""
note() { printf '%s\n' "$(printf '<%s>' "$@")" >> words; }
command_not_found_handle() { note "$@"; }
command_not_found_handler() { note "$@"; }
cd() { note cd "$@"; }
.() { note . "$@"; }
PATH=/nonexistent PS1= PS2= HISTFILE=
"""
FENCE = re.compile(r"```(\w*)[^\n]*\n(.*?)```", re.DOTALL)
COMMAND = re.compile(r"(swarm|dvc|pip|python|mlflow|pytest) ")
# A setting of swarm run or of the sweeper with a value that a shell might act on, and any quotes.
SETTING = re.compile(
    r"""(?<![\w./'"-])(['"]?)[+~]*((task|data|algorithm|stop|tracking|hydra)[./][\w./]+"""
    r"""|baselines|start|earlier_value)=\S*[\[{(*?|]\S*"""
)


def blocks_and_snippets(page):
    text = page.read_text(encoding="utf-8")
    yield from (body for language, body in FENCE.findall(text) if language in ("sh", "bash"))
    for snippet in re.findall(r"`([^`]+)`", FENCE.sub("", text)):
        if COMMAND.match(snippet := " ".join(snippet.split())) or SETTING.match(snippet):
            yield f"swarm {snippet}" if SETTING.match(snippet) else snippet


def hints_in(text):
    """The settings and the pip commands that a message or a comment suggests."""
    for found in SETTING.finditer(text):
        yield "swarm " + re.sub(r"[,.;:]+$", "", found[0])
    yield from re.findall(r"pip install \S+", text)


def messages(source):
    """A module's strings, but for its docstrings. An f-string's fields become plain words."""
    nodes = list(ast.walk(ast.parse(source.read_bytes())))
    passed = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            passed |= set(map(id, node.values))
            yield "".join(
                own.value if isinstance(own, ast.Constant) else "x" for own in node.values
            )
        elif isinstance(node, ast.Constant) and id(node) not in passed:
            yield str(node.value)


def words_of(shell, commands, folder):
    folder.mkdir(parents=True)
    (folder / "words").touch()
    script = PRELUDE + "".join(f"{command}\nwait\n" for command in commands)
    program, *options = SHELLS[shell]
    subprocess.run(
        [shutil.which(program), *options],
        input=script.encode(),
        cwd=folder,
        env={"HOME": str(folder.parent), "LANG": "C.UTF-8"},
        capture_output=True,
        start_new_session=True,  # An interactive shell would take the terminal.
        timeout=60,
    )
    return (folder / "words").read_text(encoding="utf-8").splitlines()


def faults_of(commands, folder):
    """The calls that some shell makes and another does not, and whether all came to the end."""
    heard = [set(words_of(shell, [*commands, "the end"], folder / shell)) for shell in SHELLS]
    unfinished = [] if all("<the><end>" in own for own in heard) else ["a shell stopped early"]
    return sorted(set.union(*heard) - set.intersection(*heard)) + unfinished


@pytest.mark.parametrize(
    "command",
    ["a baselines=[]", "a b={c:1,d:2}", "a b=tag(log)", "a b  # why", "a ~b", 'a "b!c"', "a =b"],
)
def test_the_check_finds_what_a_shell_would_change(command, tmp_path):
    assert faults_of([command], tmp_path / "bare")
    assert not faults_of([f"a '{command}'"], tmp_path / "quoted")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_documented_commands(page, tmp_path):
    assert faults_of(list(blocks_and_snippets(page)), tmp_path) == []


def test_the_hints_of_the_programs_and_their_help(tmp_path):
    sources = [path for top in ("swarm", "pipelines") for path in (ROOT / top).rglob("*.py")]
    texts = [text for source in sources for text in messages(source)]
    for config in (ROOT / "conf").rglob("*.yaml"):
        texts += re.findall("#(.*)", config.read_text(encoding="utf-8"))
    hints = [hint for text in texts for hint in hints_in(text)]
    assert len(hints) > 3
    assert faults_of(hints, tmp_path) == []
