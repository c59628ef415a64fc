# SPDX-License-Identifier: Apache-2.0
"""Writes the records that the trainrig command reads, in the named form of lib/base/record.h."""

from __future__ import annotations

import re
from collections.abc import Mapping


def _spell(value: object) -> str:
    if not isinstance(value, str):
        return f"{value:d}"
    escaped = re.sub(r"[\0-\x1f%]", lambda match: f"%{ord(match[0]) or 32:02x}", value)
    return f'"{escaped}"'


def encode(kind: str, fields: Mapping[str, object]) -> bytes:
    """One line. Fields that are empty, zero or false are left out."""
    items = [f"{name}={_spell(value)}" for name, value in fields.items() if value]
    return ("\t".join([kind, *items]) + "\n").encode(errors="backslashreplace")
