# SPDX-License-Identifier: Apache-2.0
"""Runs programs with and without the hook, and compares all that they print, write and return.

Usage: differential.py PYTHON HOOK
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PYTHON, HOOK = sys.argv[1:]
RAISE = "raise ValueError('x')\n"
SPOIL = "open('spoilt', 'a').write('x')\n"
# Names that the hook imports, or that the modules which it imports do.
SHADOWS = "select tokenize token re json signal typing enum random ast traceback org trainrig"


class Program(NamedTuple):
    source: str
    is_recorded: bool = False  # on a Python that is new enough
    beside: dict[str, str] = {}
    name: str = "main.py"
    arguments: tuple[str, ...] = ()
    site: str = ""  # a sitecustomize that the hook's own hides


def shadows(source):
    return {f"{name}.py": source for name in SHADOWS.split()}


PROGRAMS = {
    "prints": Program("print(1)"),
    "exit status": Program("raise SystemExit(3)"),
    "exit with words": Program("import sys; sys.exit('why')", True),
    "exit in a handler": Program("import sys\ntry: 1/0\nexcept Exception: sys.exit(1)", True),
    "exit through finally": Program("import sys\ntry: sys.exit(2)\nfinally: print(1)", True),
    "caught exit": Program("import sys\ntry: sys.exit(2)\nexcept SystemExit as e: print(e.code)"),
    "exit with 0": Program("import sys; sys.exit(0)"),
    "exit with a tuple": Program("import sys; sys.exit((1, 2))", True),
    "pickled exit": Program("import sys, pickle; pickle.loads(pickle.dumps(sys.exit))()"),
    "argparse": Program("import argparse; argparse.ArgumentParser().error('no')", True),
    "exit beside shadows": Program("import sys; sys.exit('why')", True, shadows(SPOIL)),
    "traceback of an exit": Program(
        "import sys\ntry: sys.exit(2)\nexcept SystemExit:\n    " + RAISE, True
    ),
    "os._exit": Program("import os; os._exit(4)"),
    "abort": Program("import os; os.kill(os.getpid(), 9)"),
    "SIGTERM": Program("import os, time; os.kill(os.getpid(), 15); time.sleep(9)"),
    "exception": Program(RAISE, True),
    "chained": Program("try:\n    1/0\nexcept Exception:\n    " + RAISE, True),
    "syntax error": Program("def (", True),
    "import error": Program("import absent", True),
    "recursion": Program("def f(): f()\nf()", True),
    "memory error": Program("raise MemoryError", True),
    "base exception": Program("raise BaseException('x')", True),
    "unprintable": Program("class E(Exception):\n    def __str__(s): 1/0\nraise E", True),
    "not ASCII": Program("raise ValueError(b'\\xff'.decode('latin-1'))", True),
    "KeyboardInterrupt": Program("raise KeyboardInterrupt"),
    "SIGINT": Program("import os, time; os.kill(os.getpid(), 2); time.sleep(9)"),
    "own excepthook": Program("import sys; sys.excepthook = lambda *a: None\n" + RAISE, True),
    "failing excepthook": Program("import sys; sys.excepthook = lambda *a: 1/0\n" + RAISE, True),
    "excepthook only if stock": Program(
        "import sys\nif sys.excepthook is sys.__excepthook__:\n"
        "    sys.excepthook = lambda *a: sys.stdout.write('inner exceptions')\n" + RAISE,
        True,
    ),
    "atexit": Program("import atexit, os; atexit.register(os.write, 1, b'bye')\n" + RAISE, True),
    "closed stderr": Program("import os; os.close(2)\n" + RAISE, True),
    "no stderr": Program("import sys; sys.stderr = None\n" + "raise SystemExit(2)"),
    "thread": Program(
        "import threading\nthread = threading.Thread(target=lambda: None)\n"
        "thread.start(); thread.join(); print(threading.active_count())"
    ),
    "fork": Program("import os\nif os.fork(): print(os.wait()[1])\nelse: os._exit(5)"),
    "child Python": Program(
        "import subprocess, sys; print(subprocess.call([sys.executable, '-c', '1/0']))", True
    ),
    "pool": Program(
        "import multiprocessing as m\nif __name__ == '__main__':\n"
        "    p = m.Pool(1); print(p.map(abs, [-1])); p.close(); p.join()"
    ),
    "deleted directory": Program(
        "import os; os.mkdir('d'); os.chdir('d'); os.rmdir('../d'); os._exit(6)"
    ),
    "emptied path": Program("import sys; del sys.path[:]\n" + "raise SystemExit(7)"),
    "warnings as errors": Program(RAISE, True, arguments=("-W", "error", "-bb")),
    "optimised": Program("assert False\n" + RAISE, True, arguments=("-OO",)),
    "head of the path": Program("import sys; print(sys.path[:3])"),
    "loaded modules": Program(
        "import sys; print(sorted(set(sys.modules) - {'sitecustomize', 'atexit'}))"
    ),
    "hidden sitecustomize": Program("print(2)", site="print(1)"),
    "failing sitecustomize": Program("print(2)", site="import absent"),
    "script named tokenize": Program(SPOIL + RAISE, True, name="tokenize.py"),
    "files that shadow": Program(RAISE, True, shadows(SPOIL)),
    "shadows in use": Program("import select, random, trainrig\n" + RAISE, True, shadows(SPOIL)),
    "shadows used at exit": Program(
        "import atexit\natexit.register(lambda: __import__('json').mine)\n" + RAISE,
        True,
        {"json.py": "mine = 1"},
    ),
    "shadows used after torch": Program(
        "import torch, select, json, trainrig; print(select.mine + json.mine + trainrig.mine)",
        beside={**shadows(SPOIL + "mine = 1"), "torch.py": ""},
    ),
    "no torch": Program("import torch", True),
    "broken torch": Program("import torch", True, {"torch.py": RAISE}),
}


def run(program, root, hooked):
    """Returns what can be seen of the run, and whether the hook left a record."""
    work, records = root / "work", root / "records"
    for folder in (work / "site", records):
        folder.mkdir(parents=True)
    for name, source in {**program.beside, program.name: program.source}.items():
        (work / name).write_text(source + "\n")
    if program.site:
        (work / "site/sitecustomize.py").write_text(program.site + "\n")
    env = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": str(work / "site"), "LC_ALL": "C.UTF-8"}
    if hooked:
        env.update(
            PYTHONPATH=f"{HOOK}:{env['PYTHONPATH']}",
            TRAINRIG_PROFILE_HOOK=HOOK,
            TRAINRIG_DIAGNOSE=str(work / "step"),
            TRAINRIG_DIAGNOSE_LOCAL=str(records),
            TRAINRIG_DIAGNOSE_TASK="0@n1",
        )
    command = ["env", "--default-signal=INT", PYTHON, *program.arguments, program.name]
    done = subprocess.run(command, cwd=work, env=env, capture_output=True, timeout=60)
    files = {path.name: path.read_bytes() for path in work.iterdir() if path.is_file()}
    seen = done.returncode, done.stdout, done.stderr, sorted(os.listdir(work)), files
    is_recorded = any(records.glob("*.record"))
    for folder in (work, records):
        shutil.rmtree(folder)
    return seen, is_recorded


def main():
    probe = "import sys; sys.exit(sys.version_info < (3, 8))"
    is_supported = subprocess.run([PYTHON, "-c", probe]).returncode == 0
    wrong = 0
    with tempfile.TemporaryDirectory() as root:
        for name, program in PROGRAMS.items():
            bare, _ = run(program, Path(root), False)
            hooked, is_recorded = run(program, Path(root), True)
            if bare != hooked:
                print(f"{name}:\n  without: {bare[:4]}\n  with:    {hooked[:4]}")
            elif is_recorded != (program.is_recorded and is_supported):
                print(f"{name}: the hook left {'a' if is_recorded else 'no'} record")
            else:
                continue
            wrong += 1
    print(f"{len(PROGRAMS)} programs, {wrong} differ")
    return wrong


sys.exit(main() != 0)
