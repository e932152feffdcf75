"""Compiling tables as a paper would include them."""

import re
import shutil
import subprocess

import pytest


def compiled(tables, folder):
    """Compile the files in a plain article with booktabs alone, and return LaTeX's complaints."""
    program = shutil.which("pdflatex") or pytest.skip("LaTeX is not installed")
    folder.mkdir()
    lines = [r"\documentclass{article}", r"\usepackage{booktabs}", r"\begin{document}"]
    lines += [r"\listoftables", *(rf"\input{{{table.as_posix()}}}\clearpage" for table in tables)]
    (folder / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]), encoding="utf-8")
    for _ in range(3):  # Later passes read the labels and the captions back.
        command = [program, "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text(errors="replace")
    assert "Output written on paper.pdf" in log
    return re.findall(r"^(?:!|Overfull|LaTeX Warning|Missing character).*", log, re.MULTILINE)
