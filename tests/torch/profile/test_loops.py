# SPDX-License-Identifier: Apache-2.0
"""The hook against awkward loops. Run it with the Python under test; $HOOK is its directory."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import traces

SCHEDULE = "wait=2,warmup=1,active=3"
WHOLE = [{3: [3], 4: [4], 5: [5]}]
CUT_SHORT = [{3: [3], 4: [4]}]
SAVED = "traces are in "
SUMMARY = re.compile(r"rank \d+, steps? |  (top operations|most time in|the bottleneck) ")


def setUpModule():
    global server
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "TRAINRIG_PROFILE"))}
    # Freed profiler buffers then go back to the kernel, so that a late write to one crashes.
    env["MALLOC_MMAP_THRESHOLD_"] = "32768"
    command = [sys.executable, "-B", Path(__file__).with_name("forkserver.py")]
    server = subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1, env=env)


def tearDownModule():
    server.communicate()


class Run:
    def __init__(self, cwd, loop, schedule, prelude, env):
        env = {"PYTHONPATH": os.environ["HOOK"], "TRAINRIG_PROFILE": schedule, **env}
        print(
            json.dumps(dict(loop=loop, env=env, cwd=str(cwd), prelude=prelude)), file=server.stdin
        )
        self.status = int(server.stdout.readline())
        self.stdout = (cwd / "stdout").read_text()
        self.stderr = (cwd / "stderr").read_text()
        said = re.findall(r"^trainrig: (.*)", self.stderr, re.MULTILINE)
        self.summed_up = [line for line in said if SUMMARY.match(line)]
        self.said = [line for line in said if line not in self.summed_up]
        self.traces = traces.read_all(cwd / "trainrig-traces")


class Case(unittest.TestCase):
    def directory(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        return Path(directory.name)

    def check(self, loop, windows, said=(SAVED,), status=0, schedule=SCHEDULE, **options):
        """Runs a loop, and checks its exit status, its traces and every line that the hook said."""
        cwd = options.pop("cwd", None) or self.directory()
        run = Run(cwd, loop, schedule, options.pop("prelude", ""), options)
        self.assertEqual(run.status, status, run.stderr)
        self.assertEqual([trace.steps for trace in run.traces], windows, run.stderr)
        self.assertEqual(len(run.said), len(said), run.stderr)
        for line, expected in zip(run.said, said):
            self.assertIn(expected, line)
        return run

    def check_unharmed(self, loop, windows, said=(SAVED,), **options):
        """As check(), and the loop prints exactly what it prints unprofiled."""
        run = self.check(loop, windows, said, **options)
        self.assertIn("finished", run.stdout)
        self.assertEqual(run.stdout, self.check(loop, [], said=(), schedule="").stdout)
        return run


class Counting(Case):
    def test_one_step_per_iteration(self):
        for loop in (
            "plain",
            "two_optimizers",
            "one_per_parameter",
            "once_per_group",
            "one_joins_every_other_iteration",
            "subclass",
            "wrapper_without_init",
            "scheduler",
            "gan",
            "lbfgs",
            "no_autograd",
        ):
            with self.subTest(loop):
                self.assertNotIn("UserWarning", self.check_unharmed(loop, WHOLE).stderr)

    def test_compiled_loops_keep_their_graphs(self):
        for loop in ("compiled_model", "compiled_optimizer", "compiled_iteration"):
            with self.subTest(loop):
                run = self.check_unharmed(loop, WHOLE)
                self.assertRegex(run.stdout, "graphs [1-9]")
                self.assertNotIn("_trainrig", run.stderr)

    def test_a_step_is_an_update(self):
        self.check("accumulation", [{3: [6, 7], 4: [8, 9], 5: [10, 11]}])
        self.check("scaler_skips_two", [{3: [5], 4: [6], 5: [7]}])

    def test_a_checkpoints_empty_update_is_no_step(self):
        self.check("resumes_from_a_checkpoint", WHOLE)

    def test_updates_inside_backward(self):
        self.check_unharmed("in_backward", [], ["updates only inside backward()"])
        self.check("in_backward_by_hand", [{1: [1], 2: [2]}], schedule="active=2")

    def test_no_window_closes_during_a_graph_capture(self):
        self.check("pretends_to_capture", [{3: [3], 4: [4], 5: [5, 6]}])

    def test_steps_by_hand(self):
        self.check_unharmed("by_hand", WHOLE)
        self.check("by_hand", [{1: [1]}], schedule="warmup=0,active=2")
        self.check("by_hand", [], ["finished step 0"], schedule="warmup=0,active=1")

    def test_steps_by_hand_replace_the_optimizer(self):
        self.check("by_hand_with_optimizer", WHOLE)
        self.check("by_hand_with_optimizer", [{1: [1], 2: [2]}], schedule="active=2")


class Schedules(Case):
    def check_windows(self, schedule, *windows):
        self.check("plain", [{n: [n] for n in steps} for steps in windows], schedule=schedule)

    def test_defaults(self):
        self.check_windows("repeat=1", [1, 2, 3])

    def test_step_zero(self):
        self.check_windows("warmup=0,active=2,repeat=2", [0, 1], [2, 3])

    def test_repeats(self):
        self.check_windows("skip_first=2,wait=1,active=2,repeat=2", [4, 5], [8, 9])
        self.check_windows("wait=3,active=1,repeat=0,skip_first_wait=1", [1], [6], [11])

    def test_spans_that_cross_from_one_window_to_the_next(self):
        schedule = "skip_first=2,warmup=0,active=2,repeat=3"
        windows = [{n: [n] for n in (first, first + 1)} for first in (2, 4, 6)]
        self.check("spans_around_updates", windows, schedule=schedule)
        self.check("compiled_iteration", [windows[0], {5: [5]}, {7: [7]}], schedule=schedule)

    def test_what_is_recorded(self):
        def features(schedule):
            (trace,) = self.check("plain", WHOLE, schedule=SCHEDULE + schedule).traces
            self.assertIn("aten::addmm", [event.get("name") for event in trace.events])
            return (
                any("Input Dims" in event.get("args", ()) for event in trace.events),
                any(event.get("cat") == "python_function" for event in trace.events),
                any(event.get("name") == "[memory]" for event in trace.events),
            )

        self.assertEqual(features(""), (False, False, False))
        self.assertEqual(features(",shapes=yes"), (True, False, False))
        self.assertEqual(features(",stack=yes"), (False, True, False))
        self.assertEqual(features(",memory=yes"), (False, False, True))

    def test_ranks(self):
        listed = {"TRAINRIG_PROFILE_RANKS": "1,8-9"}
        self.check("plain", WHOLE, SLURM_PROCID="1", **listed)
        self.check("plain", [], said=(), SLURM_PROCID="1", RANK="2", **listed)
        (trace,) = self.check("plain", WHOLE, said=(), RANK="9", **listed).traces
        self.assertEqual(trace.info["rank"], 9)

    def test_a_rank_that_does_not_exist_is_explained(self):
        def check(said, **env):
            self.check("plain", [], said, TRAINRIG_PROFILE_RANKS="2", SLURM_PROCID="0", **env)

        check(["rank 0 of 1; the lowest to be profiled is rank 2"], RANK="0", WORLD_SIZE="1")
        check(["rank 0 of 2;"], SLURM_STEP_NUM_TASKS="2")
        check(["rank 0 and knows of no other;"])
        check([], SLURM_STEP_NUM_TASKS="3")


class Summaries(Case):
    def test_each_window_has_one(self):
        run = self.check("plain", [{1: [1]}, {3: [3]}], schedule="active=1,repeat=2")
        self.assertEqual(len(run.summed_up), 6)
        for step, trace, line in zip((1, 3), run.traces, run.summed_up[::3]):
            summary = json.loads(trace.summary_path.read_text())
            self.assertEqual(summary["steps"], [step])
            self.assertIn(f"rank 0, step {step}, {summary['step_ms']:.1f} ms a step", line)

    def test_only_one_rank_prints_its_own(self):
        run = self.check("plain", WHOLE, said=(), RANK="1", TRAINRIG_PROFILE_RANKS="all")
        self.assertEqual(run.summed_up, [])
        self.assertEqual(json.loads(run.traces[0].summary_path.read_text())["rank"], 1)

    def test_an_unfinished_step_is_left_out(self):
        (trace,) = self.check("short", [{3: [3], 4: []}]).traces
        self.assertEqual(json.loads(trace.summary_path.read_text())["steps"], [3])


class OtherProfilers(Case):
    def test_one_that_starts_in_our_window(self):
        run = self.check_unharmed("own_profiler_inside", CUT_SHORT, ["stands down", SAVED])
        self.assertIn("own marks ['iter#5', 'iter#6']", run.stdout)
        self.check_unharmed("own_legacy_profiler", CUT_SHORT, ["stands down", SAVED])

    def test_one_that_starts_first(self):
        run = self.check_unharmed("own_profiler_before", [], ["stands down"])
        self.assertIn("own marks ['iter#1', 'iter#2']", run.stdout)

    def test_one_on_another_thread(self):
        run = self.check_unharmed("own_profiler_on_thread", CUT_SHORT, ["stands down", SAVED])
        self.assertIn("own marks ['iter#99']", run.stderr)

    def test_one_that_is_disabled(self):
        self.check("own_profiler_disabled", WHOLE)


class OtherProcesses(Case):
    def test_loader_workers_record_nothing(self):
        growth = re.findall(r"KiB: (\d+)", self.check("loader_workers", WHOLE).stdout)
        self.assertEqual([int(kib) < 4096 for kib in growth], [True, True], growth)

    def test_a_fork_exits_as_it_would(self):
        self.assertEqual(self.check("fork_and_exit", WHOLE).stdout.count("words\nchild 7"), 3)

    def test_children_that_train(self):
        self.check("forked_trainer", [{3: [3], 4: []}])
        self.check("spawned_trainer", [{3: [3], 4: []}])

    def test_an_optimizer_class_can_be_pickled_by_value(self):
        self.check("sends_step_by_value", WHOLE)

    def test_threads(self):
        self.check_unharmed("on_a_thread", [], ["outside the main thread"])
        self.check_unharmed("moves_to_a_thread", [{3: [3], 4: []}], ["outside the main", SAVED])


class Endings(Case):
    def test_exit_and_exception(self):
        self.check("short", [{3: [3], 4: []}], ["steps 3-4 (cut short)"])
        self.assertIn("ZeroDivisionError", self.check("raises", CUT_SHORT, status=1).stderr)
        self.check("hard_exit", [], said=())

    def test_an_exception_before_the_first_update(self):
        self.check("fails_at_once", [], ["failed before its first optimizer update"], status=1)
        self.check("fails_at_once", [{0: [0]}], ["step 0 (cut"], status=1, schedule="warmup=0")
        self.check("never_updates", [], ["made no optimizer update"], schedule="warmup=0")

    def test_sigterm_saves_and_still_kills(self):
        self.check("sigterm", CUT_SHORT, status=-signal.SIGTERM)
        self.check("sigterm_after_window", WHOLE, status=-signal.SIGTERM)
        self.check("sigterm_while_saving", WHOLE, status=-signal.SIGTERM)

    def test_the_scripts_sigterm_handler_decides(self):
        self.check("sigterm_own_handler", CUT_SHORT, status=3)
        self.check("sigterm_native_handler", WHOLE)
        self.check("sigterm_chained_handler", CUT_SHORT)

    def test_what_a_handler_raises_reaches_the_script(self):
        for loop in ("handler_raises_while_saving", "handler_times_out_while_saving"):
            self.check(loop, [], ["a signal handler interrupted it"], status=3)

    def test_no_trace_is_explained(self):
        self.check("shorter", [], ["ended after 2 optimizer updates, and recording starts after 3"])
        self.check("inference", [], ["loops.py made no optimizer update"])
        self.check("inference", [], said=(), RANK="1")
        self.check("inference", [], said=(), prelude="sys.argv[0] = '/venv/bin/torchrun'")


class Files(Case):
    def test_names(self):
        array = {"SLURM_ARRAY_JOB_ID": "40", "SLURM_ARRAY_TASK_ID": "0"}
        for env, name in (
            ({}, "42.batch"),
            ({"SLURM_STEP_ID": "1"}, "42.1"),
            (array, "40_0.batch"),
        ):
            run = self.check("changes_directory", WHOLE, SLURM_JOB_ID="42", **env)
            directory = run.traces[0].path.parents[1]
            self.assertEqual(directory.name, name)
            self.assertIn(f"traces are in {directory};", run.said[0])

    def test_a_second_run_overwrites_nothing(self):
        cwd = self.directory()
        (first,) = self.check("same_process_id", WHOLE, cwd=cwd).traces
        content = first.path.read_bytes()
        self.check("same_process_id", WHOLE * 2, cwd=cwd)
        self.assertEqual(first.path.read_bytes(), content)


class Faults(Case):
    def check_survives(self, loop, cause, **options):
        run = self.check(loop, [], [cause], schedule=SCHEDULE + ",repeat=2", **options)
        self.assertEqual(run.stdout, self.check("plain", [], said=(), schedule="").stdout)

    def test_unwritable_directory(self):
        self.check_survives("plain", "Not a directory", TRAINRIG_PROFILE_DIR="/dev/null/traces")

    def test_export_that_is_cut_off(self):
        self.check_survives("no_room_for_export", "could not write all of its trace")

    def test_profiler_that_fails(self):
        self.check_survives("broken_profiler", "ZeroDivisionError")

    def test_unknown_pytorch(self):
        prelude = "del torch.autograd._get_sequence_nr"
        self.check_survives("plain", "has no torch.autograd._get_sequence_nr", prelude=prelude)
        self.check_survives("plain", "2.3.1 is older than", prelude="torch.__version__ = '2.3.1'")

    def test_bad_variables(self):
        self.check("plain", [], ["TRAINRIG_PROFILE has 'wait=-1'"], schedule="wait=-1")
        self.check("plain", [], ["TRAINRIG_PROFILE has active=0"], schedule="active=0")
        self.check("plain", [], ["RANKS has '3-1'"], TRAINRIG_PROFILE_RANKS="3-1")


if __name__ == "__main__":
    unittest.main()
