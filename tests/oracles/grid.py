# SPDX-License-Identifier: Apache-2.0
"""What the table generators share: a world with no GPUs, and the table's format."""

import contextlib

import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore


@contextlib.contextmanager
def fake_world(size):
    """Makes this process rank 0 of SIZE, with collectives that do nothing."""
    dist.init_process_group("fake", rank=0, world_size=size, store=FakeStore())
    try:
        yield
    finally:
        dist.destroy_process_group()


def arguments(nodes, gpus, framework, **options):
    """A `trainrig check` command line. An option of None is left undeclared."""
    words = [f"--nodes={nodes}", f"--gpus-per-node={gpus}", f"--train-framework={framework}"]
    for name, value in options.items():
        if value is not None:
            words.append(f"--train-{name.replace('_', '-')}={value}")
    return " ".join(words)


def write_table(path, make_row, count):
    """Writes COUNT different rows of (args, expect, dp, grad_accum, note)."""
    rows = {}
    while len(rows) < count:
        row = make_row()
        rows[row[0]] = "\t".join(map(str, row))
    with open(path, "w") as table:
        print("args\texpect\tdp\tgrad_accum\tnote", *rows.values(), sep="\n", file=table)
