# SPDX-License-Identifier: Apache-2.0
"""Starts trainrig's hook, and runs the sitecustomize that this one hides.

Every Python of a job compiles this file at its start, Python 2 included. So it stays short, uses
no newer syntax, and leaves all else to trainrig/entry.py, which is loaded only when it is needed.
"""

import os
import sys

HERE = os.path.dirname(__file__)
entry = {"__file__": HERE + "/trainrig/entry.py"}  # type: dict[str, object]


def call(name, *args):
    # type: (str, object) -> object
    try:
        if name not in entry:
            with open(str(entry["__file__"]), "rb") as file:
                exec(compile(file.read(), file.name, "exec", dont_inherit=True), entry)
        return entry[name](*args)  # type: ignore[operator]
    except Exception as error:
        sys.stderr.write("trainrig: the hook has failed: " + repr(error) + "\n")
        return None


def note(error):
    # type: (object) -> None
    # Any eval() makes Python forget that it must end by SIGINT, and imports may call eval().
    if error is not None and not isinstance(error, KeyboardInterrupt):
        call("record", error)


def excepthook(kind, error, trace, stock=sys.excepthook):  # type: ignore[no-untyped-def]
    note(error)
    stock(kind, error, trace)


class exit(object):  # noqa: UP004
    """Stands in for sys.exit. A function would add its own frame to the exit's traceback."""

    __init__ = sys.exit

    def __new__(cls, *status):  # type: ignore[no-untyped-def]
        code = status[0] if status else None
        if "note_exit" in entry or not (code is None or (isinstance(code, int) and code == 0)):
            call("note_exit", code, sys._getframe().f_back)
        return object.__new__(cls)


def at_exit():
    # type: () -> None
    note(getattr(sys, "last_value", None))
    if "record_exit" in entry:
        call("record_exit")


class AfterTorch:
    def find_spec(self, name, path, target=None):
        # type: (str, object, object) -> None
        return call("find_torch", self) if name == "torch" else None  # type: ignore[return-value]


# The trailing colon stands in for an unset PYTHONPATH, in a script that appends to it.
added = os.environ.get("TRAINRIG_PROFILE_HOOK", "")
if added[-1:] == ":" and added == os.environ.get("PYTHONPATH") and HERE in sys.path:
    del sys.path[sys.path.index(HERE) + 1]
sys.path[:] = [folder for folder in sys.path if folder != HERE]

diagnoses = os.environ.get("TRAINRIG_DIAGNOSE")
if sys.hexversion >= 0x03080000 and (diagnoses or os.environ.get("TRAINRIG_PROFILE")):
    if diagnoses:
        import atexit

        # Libraries install hooks of their own only if these two are the same.
        if sys.excepthook is sys.__excepthook__:
            sys.__excepthook__ = excepthook
        sys.excepthook = excepthook
        # No hook sees SystemExit. The names let pickle find the stand-in.
        sys.exit, exit.__module__ = exit, "sys"
        atexit.register(at_exit)
    if "torch" in sys.modules:  # a .pth file has imported it
        call("arm")
    else:
        sys.meta_path.insert(0, AfterTorch())

this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if __name__ not in str(error):
        raise
finally:
    sys.path.append(HERE)
    sys.modules.setdefault(__name__, this)
