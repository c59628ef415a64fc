# SPDX-License-Identifier: Apache-2.0
"""Records what a Python does in a rehearsal, as the events of lib/model/rehearsal.h.

Nothing here judges. It imports only what every Python has loaded by then, since a module that was
loaded early would hide one of the job's own with that name.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import NoReturn

KIT = "/run/rehearsal"
GUESSES_MAX = 100

# The job may change its environment, and these say how the process was started.
script_line = os.environ.get("TRAINRIG_REHEARSAL_LINE", "0")
in_step = "TRAINRIG_REHEARSAL_STEP" in os.environ
guessed: set[str] = set()

with open(KIT + "/job", encoding="utf-8", errors="replace") as record_file:
    job = dict(field.split("=", 1) for field in record_file.read().rstrip().split("\t")[1:])


def spell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value)
    return '"' + "".join(f"%{ord(c):02x}" if c < " " or c == "%" else c for c in str(value)) + '"'


def record(kind: str, word: str = "", **fields: object) -> None:
    """WORD is the event's kind of guess or of death."""
    line = [kind, "script_line=" + script_line, *([f"{kind}={word}"] if word else [])]
    line += [f"{name}={spell(value)}" for name, value in fields.items() if value is not None]
    try:
        events = os.open(KIT + "/live/events", os.O_WRONLY | os.O_APPEND)
        os.write(events, ("\t".join(line) + "\n").encode(errors="replace"))
        os.close(events)
    except OSError:
        pass


def guess(kind: str, text: str, path: str | None = None) -> None:
    if len(guessed) >= GUESSES_MAX and path:
        text, path = "the program looks for many files that are not here", None
    if text not in guessed:
        guessed.add(text)
        record("guess", kind, text=text, path=path)


def is_library(file: str) -> bool:
    return (
        file.startswith((KIT, "<frozen"))
        or "/lib/python" in file
        or "/lib64/python" in file
        or "-packages/" in file
    )


def stack(frame: FrameType | None) -> list[tuple[str, int]]:
    """The files and lines from the program's start down to FRAME."""
    lines = []
    while frame:
        lines.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return lines[::-1]


def place(lines: list[tuple[str, int]]) -> dict[str, str | int]:
    """The innermost of LINES that is in the job's own code, or else in any file."""
    real = [line for line in lines if not line[0].startswith((KIT, "<"))]
    own = [line for line in real if not is_library(line[0]) and "/bin/" not in line[0]] or real
    return {"file": os.path.basename(own[-1][0]), "line": own[-1][1] or 0} if own else {}


def end(kind: str, text: str, lines: list[tuple[str, int]] | None = None) -> NoReturn:
    """Waits for the sandbox to end the job, so that no handler or launcher sees a failure."""
    try:
        sys.stdout.flush()
    except Exception:
        pass
    record(kind, "", text=text, **place(lines or stack(sys._getframe())))
    while True:
        time.sleep(60)


def reach(text: str) -> NoReturn:
    end("reached", text)


def stop(text: str) -> NoReturn:
    end("stopped", text)


def die(death: str, text: str, **fields: object) -> None:
    # A path in the message may be one that only a node has.
    for word in text.replace("'", " ").replace('"', " ").replace("=", " ").split():
        path = word.rstrip(".,:;)]")
        if path.startswith("/") and not os.access(path, os.F_OK):
            guess("files", f"{path} is not here", path)
    record("death", death, text=" ".join(text.split())[:400], in_step=in_step, **fields)
