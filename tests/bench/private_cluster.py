# SPDX-License-Identifier: Apache-2.0
"""Runs the calling script again, inside a private cluster that has the plugin loaded."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ["TRAINRIG_PREFIX"])
BUILD = Path(os.environ["TRAINRIG_BUILD"])


def plugstack_line(cluster):
    return f"required {PREFIX}/lib/slurm/spank_trainrig.so policy={cluster}/trainrig.conf\n"


def enter(extra_conf=""):
    """Returns the cluster's directory inside, and never returns outside."""
    if "BENCH_CLUSTER" in os.environ:
        return Path(os.environ["BENCH_CLUSTER"])
    os.umask(0o022)
    cluster = Path(tempfile.mkdtemp(prefix="trainrig-bench.", dir="/tmp"))
    cluster.chmod(0o755)
    (cluster / "trainrig.conf").write_text("[site]\nlog = off\n")
    (cluster / "plugstack.conf").write_text(plugstack_line(cluster))
    tool = TOP / "contrib/cluster"
    env = dict(os.environ, BENCH_CLUSTER=str(cluster), EXTRA_CONF=extra_conf)
    try:
        subprocess.run([tool, "up", cluster], env=env, check=True)
        status = subprocess.run([tool, "run", cluster, sys.executable, *sys.argv], env=env)
    finally:
        subprocess.run([tool, "down", cluster], check=False)
        shutil.rmtree(cluster)
    sys.exit(status.returncode)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def report(what, measured, target, met):
    print(what, measured, target, "met" if met else "missed", sep="\t", flush=True)
    return met
