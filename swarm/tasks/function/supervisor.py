"""A script that runs a program, and leaves none of the program's processes behind.

It ends them when the program exits or when its own standard input closes, which happens however
its parent dies. Signalling a process group would not do: `torchrun`, `mpirun` and `timeout` all put
their children into groups of their own. It is run by its path, and so loads no part of swarm.

It starts once for each evaluation. So Python runs it without `site`, and it loads psutil only where
some process may be left.
"""

import contextlib
import ctypes
import os
import site
import subprocess
import sys
import threading

TYPE_CHECKING = False  # As in `typing`, which is slow to import.
if TYPE_CHECKING:
    import psutil

# Exit codes, as a shell gives them.
CANNOT_START = 126
NOT_FOUND = 127
SIGNALLED = 128  # Plus the number of the signal.
_PR_SET_CHILD_SUBREAPER = 36  # From linux/prctl.h. Orphans become children of this process.
_SECONDS_TO_TIDY_UP = 3  # Time for `docker run` or `srun` to pass SIGTERM on.


def supervise(words: list[str]) -> int:
    """Run a program, and return its exit code."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        program = subprocess.Popen(words, stdin=subprocess.DEVNULL)
    except OSError as error:
        print(error, file=sys.stderr)
        return CANNOT_START
    over = threading.Event()

    def await_program() -> None:
        program.wait()
        over.set()

    def await_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        over.set()

    for watch in await_program, await_parent:
        threading.Thread(target=watch, daemon=True).start()
    over.wait()
    if program.returncode is None or _may_have_descendants():
        _end_descendants(program.pid)
    code = program.wait()
    return code if code >= 0 else SIGNALLED - code


def _may_have_descendants() -> bool:
    """On Linux every orphan has become a child of this process, so one call tells."""
    if sys.platform == "linux":
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
    return True


def _end_descendants(program: int) -> None:
    site.main()  # Puts the installed packages on the path.
    import psutil

    for end in psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill:
        if not (alive := _descendants(program)):
            return
        for process in alive:
            with contextlib.suppress(psutil.Error):
                end(process)
        psutil.wait_procs(alive, _SECONDS_TO_TIDY_UP)


def _descendants(program: int) -> list["psutil.Process"]:
    """Only Linux hands orphans to this process. Elsewhere they are looked for."""
    import psutil

    own = psutil.Process()
    found = set(own.children(recursive=True))
    for other in () if sys.platform == "linux" else psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # Ids are reused, so an older process may bear one of ours.
            if other != own and other.create_time() >= own.create_time() and _is_of(other, program):
                found |= {other, *other.children(recursive=True)}
    return list(found - {own})


def _is_of(process: "psutil.Process", program: int) -> bool:
    """An orphan keeps its dead parent's id on Windows, and this process's session elsewhere."""
    if sys.platform == "win32":
        return bool(process.ppid() == program)
    return os.getsid(process.pid) == os.getpid()


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[1:]))
