# SPDX-License-Identifier: Apache-2.0
"""Saves every transformers config class in DIR, and compares what READER finds in each file with
what transformers itself says. A figure may be absent, but never different.

    every_config.py DIR READER
"""

import subprocess
import sys
from pathlib import Path

from transformers import CONFIG_MAPPING

NAMES = (
    ["num_hidden_layers"],
    ["num_attention_heads"],
    ["num_key_value_heads"],
    ["num_local_experts", "num_experts", "n_routed_experts"],
)
# These count attention and MLP blocks apart in one of the file and the class, but not the other.
OTHER_UNITS = {("dory", "num_hidden_layers"), ("longcat_flash", "num_hidden_layers")}


def known_figures(config):
    """For each figure, the values that transformers has under its standard names."""
    text = config.get_text_config()
    values = ([getattr(text, name, None) for name in names] for names in NAMES)
    return [{value for value in figure if type(value) is int} for figure in values]


def main(directory, reader):
    known = {}
    for family in CONFIG_MAPPING.keys():
        try:
            config = CONFIG_MAPPING[family]()
            config.save_pretrained(directory / family)
            known[family] = known_figures(config)
        except Exception as fault:  # it needs arguments, or has no single figure
            print(f"not written: {family}: {type(fault).__name__}")
    files = [directory / family / "config.json" for family in known]
    lines = subprocess.check_output([reader, *files], text=True).splitlines()
    faults, compared = [], 0
    for (family, figures), line in zip(known.items(), lines):
        if not line[0].isdigit():
            faults.append(line)
            continue
        for names, values, read in zip(NAMES, figures, map(int, line.split())):
            if read and values and (family, names[0]) not in OTHER_UNITS:
                compared += 1
                if read not in values:
                    faults.append(f"{family}: read {read} for {names[0]}, which is {values}")
    print(f"{compared} figures of {len(lines)} classes compared")
    sys.exit("\n".join(faults) or (None if compared > 1000 else "too few figures were read"))


main(Path(sys.argv[1]), sys.argv[2])
