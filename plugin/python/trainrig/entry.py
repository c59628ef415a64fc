# SPDX-License-Identifier: Apache-2.0
"""What sitecustomize calls. It loads the rest of the hook without running any file of the user's.

sitecustomize runs this file by its path, so it may import only what every Python has loaded.
"""

import _imp
import _thread
import os
import sys
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

OLDEST_FOR_PROFILES = 0x03090000

_loaded: "dict[str, Any]" = {}
_threads_finding_torch: "set[int]" = set()


class OwnImports:
    """Within it, this thread imports from the standard library and the hook alone.

    A user's select.py comes first on sys.path, so a plain `import select` would run it. Afterwards
    each name that the user has a module for means that module again.
    """

    def __init__(self) -> None:
        self._thread = _thread.get_ident()
        self._folders = [
            os.path.dirname(os.__file__),
            *(folder for folder in sys.path if str(folder).endswith("lib-dynload")),
            os.path.dirname(os.path.dirname(__file__)),
        ]
        self._found: dict[str, ModuleSpec] = {}
        self._hidden: dict[str, ModuleType] = {}

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if path is not None or _thread.get_ident() != self._thread:
            return None
        if _imp.is_builtin(name) or _imp.is_frozen(name):
            return None
        spec = PathFinder.find_spec(name, self._folders)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        self._found[name] = spec
        return spec

    def _is_users(self, name: str) -> bool:
        """True if the loaded module NAME stands in for one of the standard library's."""
        module = sys.modules.get(name)
        # getattr() would wake a module that loads itself on its first use.
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        return isinstance(file, str) and not file.startswith(tuple(self._folders))

    def _take_out(self, names: "set[str]") -> "dict[str, ModuleType]":
        taken = [name for name in list(sys.modules) if name.partition(".")[0] in names]
        return {name: sys.modules.pop(name) for name in taken}

    def __enter__(self) -> None:
        files = [file for folder in self._folders for file in os.listdir(folder)]
        names = {file.partition(".")[0] for file in files} - {"sitecustomize"}
        self._hidden = self._take_out({name for name in names if self._is_users(name)})
        # A new list, since another thread may be in the middle of the old one.
        self._finders = sys.meta_path
        sys.meta_path = [self, *sys.meta_path]

    def __exit__(self, *_: object) -> None:
        self._finders[:] = [finder for finder in sys.meta_path if finder is not self]
        sys.meta_path = self._finders
        shadowed = set()
        for name, own in self._found.items():
            first = PathFinder.find_spec(name)
            if first is not None and first.origin != own.origin:
                shadowed.add(name)
        self._take_out(shadowed)
        sys.modules.update(self._hidden)


def load(name: str) -> "Any":
    if name not in _loaded:
        with OwnImports():
            _loaded[name] = __import__(f"trainrig.{name}", fromlist=["_"])
    return _loaded[name]


def record(error: BaseException) -> None:
    failure = load("failure")
    # Formatting a traceback imports further modules.
    with OwnImports():
        failure.record(error)


def note_exit(status: object, caller: object) -> None:
    if "failure" in _loaded or not (status is None or (isinstance(status, int) and status == 0)):
        failure = load("failure")
        with OwnImports():
            failure.note_exit(status, caller)


def record_exit() -> None:
    if "failure" in _loaded:
        _loaded["failure"].record_exit()


def arm() -> None:
    """Call it once torch has been imported."""
    profiles = os.environ.get("TRAINRIG_PROFILE")
    if os.environ.get("TRAINRIG_DIAGNOSE"):
        load("flight").turn_on()
    if not profiles and not os.environ.get("TRAINRIG_DIAGNOSE_LOCAL"):
        return
    try:
        if sys.hexversion < OLDEST_FOR_PROFILES:
            raise RuntimeError("this Python is older than 3.9")
        load("attach").arm()
    except Exception as error:
        # The site may have asked for the watch, and a job is not told what it never wanted.
        if profiles:
            print(f"trainrig: not profiling: {error}", file=sys.stderr)


def find_torch(finder: "Any") -> "ModuleSpec | None":
    """Finds torch as Python would, and has arm() called when its import has ended."""
    others = [other for other in sys.meta_path if other is not finder]
    thread = _thread.get_ident()
    # Other import hooks, such as wrapt's, find a module by asking every finder again.
    if thread in _threads_finding_torch:
        return None
    _threads_finding_torch.add(thread)
    try:
        specs = (other.find_spec("torch", None) for other in others if hasattr(other, "find_spec"))
        spec = next((spec for spec in specs if spec is not None), None)
    except ImportError:
        return None  # a finder that blocks torch will say so to Python too
    finally:
        _threads_finding_torch.discard(thread)
    loader: Any = spec and spec.loader
    if not hasattr(loader, "__dict__") or isinstance(loader, type):
        return spec
    run = loader.exec_module

    # Libraries probe with find_spec("torch"), so only running the module uses up the hook.
    def exec_module(module: "ModuleType") -> None:
        vars(loader).pop("exec_module", None)
        run(module)
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)
            arm()

    # Python leaves the frames of this file name out of tracebacks, and out of a warning's place.
    exec_module.__code__ = exec_module.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    vars(loader)["exec_module"] = exec_module
    return spec
