# SPDX-License-Identifier: Apache-2.0
"""Records whether torchtitan builds its device mesh, on a seeded grid of layouts.

    pip install torch spmd_types
    for v in 0.2.0 0.2.2 0.3.0 0.4.0; do pip install --no-deps -t DIR/$v torchtitan==$v; done
    python tests/oracles/torchtitan_cases.py DIR tests/cases/torchtitan.tsv

Runs on a CPU. The tests read the table and do not run this.
"""

import dataclasses
import importlib
import random
import sys
import types
from pathlib import Path

from grid import arguments, fake_world, write_table

# trainrig's versions have no patch level, so it may refuse only what all of these refuse.
RELEASES = {
    "torchtitan": ["0.4.0"],
    "torchtitan@0.3": ["0.3.0"],
    "torchtitan@0.2": ["0.2.0", "0.2.2"],
}
rng = random.Random(6)


def load_mesh_class(release):
    """Imports the one module, past the packages' __init__ files, which import every model."""
    root = Path(sys.argv[1], release)
    for name in [name for name in sys.modules if name.startswith("torchtitan")]:
        del sys.modules[name]
    for name in ("torchtitan", "torchtitan.distributed", "torchtitan.config"):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(root.joinpath(*name.split(".")))]
    renamed = (root / "torchtitan/distributed/parallelism_context.py").exists()
    name = "parallelism_context" if renamed else "parallel_dims"
    module = importlib.import_module(f"torchtitan.distributed.{name}")
    module.device_type = "cpu"
    return module.ParallelismContext if renamed else module.ParallelDims


MESHES = {release: load_mesh_class(release) for series in RELEASES.values() for release in series}


def build_mesh(release, **sizes):
    """The data-parallel size, or None if this release refuses."""
    # Sharding alone is the most lenient way to use dp, and trainrig is not told the split.
    sizes.update(dp_replicate=1, etp=1, enable_sequence_parallel=False)
    fields = {field.name for field in dataclasses.fields(MESHES[release])}
    with fake_world(sizes["world_size"]):
        try:
            mesh = MESHES[release](**{k: v for k, v in sizes.items() if k in fields})
            mesh.build_mesh()
        except (AssertionError, ValueError, RuntimeError):
            return None
    return mesh.dp_shard


def make_row():
    framework = rng.choice(["torchtitan", *RELEASES])
    nodes, gpus = rng.choice([1, 2, 3, 4, 6, 8, 16]), rng.choice([4, 6, 8, 8, 8])
    tp, pp, cp = rng.choice([1, 1, 2, 4, 8]), rng.choice([1, 1, 2, 3, 4]), rng.choice([1, 1, 2, 4])
    # 0.4 refuses 1 < ep < tp when it builds the model, which is no verdict on the mesh.
    ep = rng.choice([1, 1] + [size for size in (2, 3, 4, 8, 12, 16, 32) if size >= tp])
    dp = rng.choice([None] * 4 + [max(1, nodes * gpus // (tp * pp * cp)), 2])
    sizes = {"tp": tp, "pp": pp, "cp": cp, "ep": ep}
    args = arguments(nodes, gpus, framework, dp=dp, **{k: v for k, v in sizes.items() if v > 1})
    built = {
        release: build_mesh(release, world_size=nodes * gpus, dp_shard=dp or -1, **sizes)
        for release in RELEASES[framework]
    }
    accepting = [release for release in built if built[release]]
    if not accepting:
        return args, "refuse", "", "", " ".join(built)
    return args, "accept", built[accepting[0]], "", " ".join(accepting)


write_table(sys.argv[2], make_row, 600)
