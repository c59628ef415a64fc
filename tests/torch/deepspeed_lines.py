# SPDX-License-Identifier: Apache-2.0
"""Prints deepspeed command lines for 3 ranks, one for each spelling of each option."""

import argparse
from collections.abc import Iterator
from unittest import mock

from deepspeed.launcher import runner

SIZE = ["--num_gpus", "3"]
PROGRAM = ["train.py", "--tensor-model-parallel-size", "2", "--num_gpus", "5"]
VALUES = {"num_gpus": "3"}
# With these, a file or a filter gives the ranks.
LEFT_OUT = {"help", "hostfile", "include", "exclude"}


def real_parser() -> argparse.ArgumentParser:
    with mock.patch.object(argparse.ArgumentParser, "parse_args", lambda self, args: self):
        parser: argparse.ArgumentParser = runner.parse_args([])
    return parser


def options(parser: argparse.ArgumentParser) -> Iterator[list[str]]:
    yield ["--num_gp", "3", "--master_p", "1"]
    for action in parser._actions:
        value = VALUES.get(action.dest, next(iter(action.choices or ["1"])))
        for name in [] if action.dest in LEFT_OUT else action.option_strings:
            yield [name] if action.nargs == 0 else [name, str(value)]


def main() -> None:
    parser = real_parser()
    for option in options(parser):
        words = SIZE + option + PROGRAM
        args = parser.parse_args(words)
        assert args.num_gpus == 3 and [args.user_script, *args.user_args] == PROGRAM
        print("deepspeed", *words)


main()
