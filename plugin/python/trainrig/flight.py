# SPDX-License-Identifier: Apache-2.0
"""Points PyTorch's flight recorder at the step's files, by the names that its release knows."""

from __future__ import annotations

import os
import re
import sys

# From this PyTorch on, the flight recorder is on by default, and its variables have new names.
NEW_FLIGHT_RECORDER = (2, 9)
PATH = "TORCH_FR_DUMP_TEMP_FILE"
OLDER_PATH = "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"


def turn_on() -> None:
    path = os.environ.get(PATH)
    version = re.findall(r"\d+", str(getattr(sys.modules["torch"], "__version__", "")))
    if path != os.environ["TRAINRIG_DIAGNOSE"] + ".flight_":
        return
    if OLDER_PATH in os.environ:
        del os.environ[PATH]  # it would win over the one that the job's script has set
    elif version and tuple(map(int, version[:2])) < NEW_FLIGHT_RECORDER:
        # Newer ones warn of these names.
        os.environ[OLDER_PATH] = path
        os.environ.setdefault("TORCH_NCCL_TRACE_BUFFER_SIZE", "2000")
        os.environ.setdefault("TORCH_NCCL_DUMP_ON_TIMEOUT", "1")
