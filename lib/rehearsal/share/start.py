# SPDX-License-Identifier: Apache-2.0
# Starts the rehearsal's hook in a Python, from start.pth or, in a container, as sitecustomize.
# Every Python since 2.7 must parse this, and it may run twice.
import sys

# The job may have a trainrig of its own on its path, so the package goes by another name.
PACKAGE = "_trainrig_rehearsal"

if PACKAGE not in sys.modules and hasattr(sys, "addaudithook"):
    sys.modules[PACKAGE] = type(sys)(PACKAGE)
    sys.modules[PACKAGE].__path__ = ["/run/rehearsal/python"]
    __import__(PACKAGE + ".rehearse", fromlist=["start"]).start()

# The image's own sitecustomize takes the place of this one.
if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if path != "/run/rehearsal/site"]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
