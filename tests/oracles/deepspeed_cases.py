# SPDX-License-Identifier: Apache-2.0
"""Records DeepSpeed's own verdict on a seeded grid of worlds and batches.

    pip install torch deepspeed==0.20.3
    python tests/oracles/deepspeed_cases.py tests/cases/deepspeed.tsv

Runs on a CPU. The tests read the table and do not run this.
"""

import random
import sys

import deepspeed
from deepspeed.runtime.config import DeepSpeedConfig
from deepspeed.runtime.pipe.topology import PipelineParallelGrid, PipeModelDataParallelTopology
from grid import arguments, fake_world, write_table

KEYS = ("train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps")
# Which of the three a job declares. Accumulation alone is left out: DeepSpeed wants one more
# figure, which trainrig must assume that the job gives elsewhere.
DECLARED = [(1, 1, 1), (1, 1, 1), (1, 1, 0), (1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 0, 0), (0, 1, 0)]
rng = random.Random(6)


def configure(world, tp, pp, batch):
    with fake_world(world):
        deepspeed.init_distributed("gloo", dist_init_required=False)
        grid = None
        if tp * pp > 1:
            shape = PipeModelDataParallelTopology(pp, tp, max(1, world // (tp * pp)))
            grid = PipelineParallelGrid(shape)
        return DeepSpeedConfig({k: v for k, v in zip(KEYS, batch) if v is not None}, mpu=grid)


def make_row():
    nodes, gpus = rng.choice([1, 2, 3, 4, 6, 8, 12]), rng.choice([1, 3, 4, 4, 8, 8, 8])
    tp, pp = rng.choice([1, 1, 1, 2, 4]), rng.choice([1, 1, 1, 2, 3])
    micro, accum = rng.choice([1, 2, 3, 4, 8]), rng.choice([1, 2, 3, 5, 16])
    exact = micro * accum * max(1, nodes * gpus // (tp * pp))
    total = rng.choice([exact] * 4 + [2 * exact, exact + 1, max(1, exact // 2), 256, 1000])
    declared = rng.choice(DECLARED)
    batch = [figure if given else None for figure, given in zip((total, micro, accum), declared)]
    args = arguments(
        nodes,
        gpus,
        "deepspeed",
        tp=tp if tp > 1 else None,
        pp=pp if pp > 1 else None,
        global_batch=batch[0],
        micro_batch=batch[1],
        grad_accum=batch[2],
    )
    try:
        config = configure(nodes * gpus, tp, pp, batch)
    except AssertionError as fault:
        causes = ("Invalid Grid", "Check batch related parameters", "has to be greater than 0")
        known = [cause for cause in causes if cause in str(fault)]
        if not known:
            raise
        return args, "refuse", "", "", known[0]
    # From one figure DeepSpeed assumes a single step, where trainrig assumes nothing.
    steps = config.gradient_accumulation_steps if sum(declared) > 1 else ""
    return args, "accept", config.world_size, steps, ""


write_table(sys.argv[1], make_row, 500)
