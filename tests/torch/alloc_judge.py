# SPDX-License-Identifier: Apache-2.0
"""Puts seeded allocator settings to `trainrig check` and to PyTorch's own parser.

    alloc_judge.py cpu|gpu ORACLE CHECK

ORACLE is alloc_oracle.cpp, built against that kind of PyTorch. CHECK is a function named below.
"""

import collections
import functools
import json
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile

BUILD, ORACLE, CHECK = sys.argv[1:]
TRAINRIG = shutil.which("trainrig")
NAMES = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF"]
ROUNDS = 300

# Values that are valid alone, from PyTorch's manual and not from trainrig's table.
BOOL = ["True", "False"]
GENERIC = {
    "expandable_segments": BOOL,
    "pinned_use_background_threads": BOOL,
    "max_split_size_mb": ["20", "32", "512", "1024", "32768"],
    "max_non_split_rounding_mb": ["20", "48", "2048"],
    "large_segment_size_mb": ["11", "20", "64"],
    "garbage_collection_threshold": ["0.6", "0.85", "0.05"],
    "roundup_power2_divisions": ["1", "4", "[256:1,512:2,1024:4,>:8]", "[2:0,64:8]", "[>:2]"],
    "pinned_max_round_threshold_mb": ["0", "128"],
    "pinned_max_cached_size_mb": ["64", "4096"],
}
DEVICE = {
    "backend": ["native", "cudaMallocAsync"],
    "release_lock_on_cudamalloc": BOOL,
    "pinned_use_cuda_host_register": BOOL,
    "graph_capture_record_stream_reuse": BOOL,
    "pinned_free_catch_all": BOOL,
    "throw_on_cudamalloc_oom": BOOL,
    "pinned_num_register_threads": ["1", "8", "128"],
    "pinned_reserve_segment_size_mb": ["1", "1024"],
    "per_process_memory_fraction": ["0", "0.5", "1"],
    "expandable_segments_reserve": ["0.5", "40G"],
    "expandable_segments_reserve_by_class": ["[comm:0.25]", "[io:1G,comm:2G]"],
}
KEYS = {**GENERIC, **DEVICE} if BUILD == "gpu" else GENERIC
EDGES = "0 1 3 10 11 19 20 21 128 129 256 0.0 1.0 1.5 .5 5e-1 1e-999 nan True [4:2] [3:2] [4:3]"

# Slips that keep the writer's intent evident, as a pattern and its replacement.
SLIPS = [
    (r":", "="),
    (r":", " : "),
    (r"(?<=[a-z]):", " "),
    (r"(?<=[a-z]):", ","),
    (r",", ";"),
    (r",", ", "),
    (r",(?=[a-z]{3})(?!comm)", " "),
    (r",(?=[a-z]{3})(?!comm)", ",,"),
    (r"$", ","),
    (r"^.*$", r'"\g<0>"'),
    (r"^", "PYTORCH_ALLOC_CONF="),
    (r"True|False|Async", lambda found: found[0].lower()),
    (r"True", "1"),
    (r"_s", "s"),
    (r"_mb:(\d+)", r"_mb:\1MB"),
    (r"_mb:(1024|2048|4096|32768)", lambda found: f"_mb:{int(found[1]) // 1024}GB"),
    (r"_mb:(\d+)(\d{3})", r"_mb:\1,\2"),
    (r"threshold:0\.(\d+)", r"threshold:0,\1"),
    (r"threshold:(0\.\d+)", lambda found: f"threshold:{round(float(found[1]) * 100)}%"),
]

rng = random.Random(f"{BUILD} {CHECK}")
seen = collections.Counter()


def pytorch_reads(env):
    """Each setting's value in PyTorch, or None if it fails."""
    command = [ORACLE, *(DEVICE if BUILD == "cpu" else [])]
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    return None if done.returncode else dict(line.split() for line in done.stdout.splitlines())


@functools.cache
def meaning(string):
    return pytorch_reads({NAMES[0]: string})


def check(option, env=None, site=""):
    with tempfile.NamedTemporaryFile("w") as policy:
        print(f"[site]\n{site}", file=policy, flush=True)
        command = [TRAINRIG, "check", "--json", f"--policy={policy.name}"]
        command += [f"--train-alloc={option}"] if option else []
        done = subprocess.run(command, env=env or {}, capture_output=True, text=True)
    assert done.returncode in (0, 1), done
    return json.loads(done.stdout)


def rules(result):
    return {finding["rule"] for finding in result["findings"]}


def correction(result):
    found = (re.search(r"; try '(.*)'$", finding["message"]) for finding in result["findings"])
    return next((match[1] for match in found if match), None)


def spell(settings):
    return ",".join(f"{key}:{value}" for key, value in settings.items())


def valid_settings(least=1):
    while True:
        keys = rng.sample(list(KEYS), rng.randint(least, 4))
        settings = {key: rng.choice(KEYS[key]) for key in keys}
        if meaning(spell(settings)):
            return settings


def assert_export_means_the_same(string, result):
    assert meaning(string), f"accepted {string!r}, which PyTorch refuses"
    assert pytorch_reads(result["env"]) == meaning(string), (string, result)


def ranges():
    """Each key takes exactly the values that PyTorch does, beside any segment size."""
    strings = [f"{key}:{value}" for key in KEYS for value in KEYS[key] + EDGES.split()]
    strings += [
        f"{key}:{size},large_segment_size_mb:{segment}"
        for key in ("max_split_size_mb", "max_non_split_rounding_mb")
        for segment in (11, 64)
        for size in (segment - 1, segment)
    ]
    for string in strings:
        result = check(string)
        seen[result["verdict"]] += 1
        if result["verdict"] != "refuse":
            assert_export_means_the_same(string, result)
        elif "alloc.misread" not in rules(result):
            assert not meaning(string), f"refused {string!r}, which PyTorch accepts"


def slips():
    """A slip is refused just if it changes the meaning, and the correction restores that."""
    while sum(seen.values()) < ROUNDS:
        meant = spell(valid_settings())
        typed = re.sub(*rng.choice(SLIPS), meant, count=1)
        if typed == meant or "expandable_segments_reserve" in meant:
            continue
        result = check(typed)
        seen[result["verdict"]] += 1
        if result["verdict"] == "refuse":
            assert meaning(typed) != meaning(meant), f"refused {typed!r}, which works"
            assert meaning(correction(result) or "?") == meaning(meant), (typed, result)
        else:
            assert meaning(typed) == meaning(meant), f"accepted {typed!r}, which is misread"
            assert_export_means_the_same(typed, result)


def noise():
    """After random edits, what passes means the same, and what is offered passes."""
    for _ in range(ROUNDS):
        typed = spell(valid_settings())
        for _ in range(rng.randint(1, 2)):
            at = rng.choice([found.start() for found in re.finditer(r"[^a-z_]|$", typed)])
            edit = rng.choice([*",:;=[]>.-+ 0129eGM", ""])
            typed = typed[:at] + edit + typed[at + rng.randint(0, 1) :]
        result = check(typed)
        seen[result["verdict"]] += 1
        if "alloc.unknown" in rules(result):
            assert not meaning(typed) or result["verdict"] == "refuse", typed
        elif result["verdict"] != "refuse":
            assert_export_means_the_same(typed, result)
        elif correction(result):
            fix = correction(result)
            assert meaning(fix) or "alloc.unknown" in rules(check(fix)), (typed, result)


def merges():
    """PyTorch takes every merge, and each key has its strongest value unless two collide."""
    for _ in range(ROUNDS):
        default, variable, option, locked = (valid_settings(least=0) for _ in range(4))
        if not (default or option or locked):
            continue
        env = {rng.choice(NAMES): spell(variable)}
        site = f"alloc_default = {spell(default)}\nalloc_locked = {spell(locked)}"
        result = check(spell(option), env, site)
        assert result["verdict"] != "refuse", result
        got = pytorch_reads({**env, **result["env"]})
        assert got, (site, env, result)
        for key in locked:
            assert got[key] == meaning(spell(locked))[key], (site, result)
        users = {**variable, **option, **locked}
        plain = spell({**default, **users})
        if not meaning(plain):
            seen["collided"] += 1
        elif "Async" not in plain and plain.count("pinned_max") < 2:
            seen["plain"] += 1
            assert got == meaning(plain), (site, env, option, result)
        for key in users if meaning(spell(users)) else []:
            assert got[key] == meaning(spell(users))[key], (site, env, option, result)


# The GPU build aborts on some strings.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
{function.__name__: function for function in (ranges, slips, noise, merges)}[CHECK]()
print(dict(seen))
assert len(seen) > 1, "every input had the same outcome"
