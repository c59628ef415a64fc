# SPDX-License-Identifier: Apache-2.0
"""Prints torchrun command lines for 2 nodes of 3 ranks, one for each spelling of each option.

Each starts with 1 if torchrun would hand the node rank to its rendezvous, and else with 0.
"""

import argparse
from collections.abc import Iterator

from torch.distributed import run

SIZE = ["--nnodes", "2", "--nproc_per_node", "3", "--node_rank", "0"]
PROGRAM = ["trainer", "--tensor-model-parallel-size", "4", "--nnodes", "5"]
VALUES = {"nnodes": "2", "nproc_per_node": "3", "rdzv_backend": "c10d", "rdzv_conf": "a=1"}
# These start no Python program on two nodes, or need a plugin.
LEFT_OUT = {"help", "standalone", "no_python", "logs_specs", "print_completion"}


def options(parser: argparse.ArgumentParser) -> Iterator[list[str]]:
    yield ["--nnode", "2", "--nproc_per", "3"]
    yield ["--rdzv_endpoint", "host:1", "--rdzv_id", "7"]
    for action in parser._actions:
        value = VALUES.get(action.dest, next(iter(action.choices or ["1"])))
        for name in [] if action.dest in LEFT_OUT else action.option_strings:
            yield [name] if action.nargs == 0 else [name, str(value)]


def main() -> None:
    parser = run.get_args_parser()
    for option in options(parser):
        words = SIZE + option + PROGRAM
        args = parser.parse_args(words)
        config = run.config_from_args(args)[0]
        assert (config.max_nodes, config.nproc_per_node) == (2, 3)
        assert [args.training_script, *args.training_script_args] == PROGRAM
        print(int("rank" in config.rdzv_configs), *words)


main()
