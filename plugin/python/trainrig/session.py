# SPDX-License-Identifier: Apache-2.0
"""Follows the schedule through the life of one process.

Step n runs from the end of update n-1 to the end of update n. No method here lets a fault of the
profiler reach the script: it is reported once, and profiling ends.
"""

from __future__ import annotations

import contextlib
import gc
import multiprocessing.util
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import process, report, steps
from .settings import NEVER, Schedule, Settings, Span
from .window import Window, claim_summaries

# How long another thread's profiler is kept waiting for ours to close.
HANDOVER_SECONDS = 60


class Session:
    def __init__(
        self, torch: Any, settings: Settings, shield: Callable[..., Callable[..., None]]
    ) -> None:
        """`shield` wraps a function so that torch.compile leaves it alone."""
        self._torch = torch
        self._settings = settings
        self._sigterm_handler = shield(self._on_sigterm)
        self._sequence_number: Callable[[], int] = torch.autograd._get_sequence_nr
        self._backward_pass: Callable[[], int] = torch._C._current_graph_task_id
        self._window: Window | None = None
        self._stopped = False
        self._opened = False
        self._kineto_inherited = False
        self._outranked = False
        self._reset()

    def _reset(self) -> None:
        self.depth = 0  # of Optimizer.step() calls in progress
        self.started = False
        self._step = 0
        self._due = 0  # nothing has to be done before this step
        self._updates = steps.UpdateCounter()
        self._by_hand = False
        self._updated_in_backward = False
        self._saved = False
        self._busy = False
        self._term_pending = False
        self._rank = 0
        self._world: int | None = None

    @property
    def steps(self) -> int:
        return self._step

    def profile_from(self, first: int, count: int, ranks: str) -> str:
        """For `trainrig profile`, on another thread. The main one acts at its next step.

        Returns the directory for the traces, or "" if this process can't record those steps.
        """
        planned = self._settings.schedule.window_from(self._step)
        if self._stopped or self._step >= first - 1 or (planned and planned.opening != NEVER):
            return ""
        self._settings.choose(Schedule(skip_first=first - 1, active=count), ranks)
        self._due = 0
        return self._settings.directory

    def optimizer_built(self) -> None:
        """Step 0 has no update before it. If it is to be recorded, it starts here."""
        span = self._settings.schedule.window_from(0)
        if span is not None and span.first == 0 and not self._step:
            self._act()

    def start(self) -> None:
        """The first update begins, so this process trains."""
        if process.is_preparing_checkpoint():
            return
        self.started = steps.has_trained = True
        with self._guard():
            # A child of multiprocessing may leave without running atexit.
            multiprocessing.util.Finalize(None, self.at_exit, exitpriority=100)
            self._rank, self._world = process.rank_and_world(self._torch)
            if process.is_loader_worker(self._torch):
                self._stop()
            elif self._speaks():
                # Its launcher sees by this that the missing trace is not the launcher's to explain.
                with contextlib.suppress(OSError):
                    os.makedirs(self._settings.directory, exist_ok=True)
        span = self._settings.schedule.window_from(0)
        if span is not None and span.first > 0 and self._backward_pass() < 0:
            self._act()

    def updated(self, optimizer: object) -> None:
        """An outermost Optimizer.step() has returned. This runs in every step, so it is short."""
        if self._by_hand or not self.started:
            return
        if self._backward_pass() >= 0:
            # Autograd puts the thread's profiler back as it was when the pass ends.
            self._updated_in_backward = True
        elif self._updates.ends_step(
            optimizer, self._sequence_number(), process.deepspeed_update()
        ):
            self._step += 1
            if self._step >= self._due:
                self._act()

    def end_step_by_hand(self) -> None:
        if not self._by_hand:
            self._by_hand = True
            # The loop may also have an optimizer, which has then counted this step already.
            if self._opened and self._step:
                return
            self._step = 0
            if not self.started:
                self.start()
        self._step += 1
        if self._step >= self._due:
            self._act()

    def other_profiler_starts(self) -> None:
        """A process has one Kineto session, and two users of it crash. The script's own wins."""
        if process.on_main_thread():
            if not self._busy and not self._stopped:
                with self._guard():
                    self._stand_down()
            return
        # Only the main thread can close our window, which it will at its next step.
        self._outranked = True
        deadline = time.monotonic() + HANDOVER_SECONDS
        while (self._window is not None or self._busy) and time.monotonic() < deadline:
            time.sleep(0.01)

    def forked(self) -> None:
        """Runs in the child, whose steps count from 0."""
        self._reset()
        if self._opened:
            # Kineto's thread, and CUDA, did not come along.
            self._kineto_inherited = self._stopped = True
        if self._window is not None:
            self._window = None
            self._release_sigterm()
            # Otherwise a data-loader worker goes on collecting events for as long as it lives.
            self._torch.autograd._enable_record_function(False)
            if self._settings.schedule.stack:
                sys.setprofile(None)

    def at_exit(self) -> None:
        with self._guard():
            if self._kineto_inherited:
                process.skip_native_destructors()
            self._close()
            if self._settings.is_asked and not self._stopped and not self._saved:
                self._explain_no_trace()
            self._stopped = True

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        self._busy = True
        try:
            yield
        except Exception as error:
            if process.raised_by_signal_handler(error):
                # It is the script's own, and may be how the script learns that it must stop.
                self._give_up("a signal handler interrupted it")
                raise
            cause = str(error) if isinstance(error, OSError) else repr(error)
            self._give_up(cause)
        finally:
            self._busy = False
            if self._window is None:
                self._release_sigterm()
            if self._term_pending:
                self._term_pending = False
                signal.raise_signal(signal.SIGTERM)

    def _give_up(self, cause: str) -> None:
        if not self._stopped:
            process.say(f"rank {self._rank} stops profiling, and training goes on: {cause}")
        self._stop()
        with contextlib.suppress(Exception):
            self._close()

    def _stop(self) -> None:
        self._stopped = True
        self._due = NEVER

    def _stand_down(self) -> None:
        self._rank, self._world = process.rank_and_world(self._torch)
        if self._speaks():
            process.say(f"{process.program()} runs a profiler of its own, so ours stands down")
        self._close()
        self._stop()

    def _speaks(self) -> bool:
        """One rank tells the user what is true of all."""
        has_schedule = self._settings.schedule.skip_first != NEVER
        return has_schedule and self._rank == self._settings.lowest_rank

    def _act(self) -> None:
        if self._stopped:
            self._due = NEVER
        elif not self._busy:
            with self._guard():
                if process.is_capturing_graph(self._torch):
                    return  # stopping waits for the GPU, which would ruin the capture
                if self._outranked:
                    self._stand_down()
                else:
                    self._follow_schedule()

    def _follow_schedule(self) -> None:
        closing = self._window is not None and self._step >= self._window.span.end
        if closing:
            self._require_main_thread()
            self._close()
            # The profiler's events hang in reference cycles, and trainers often turn gc off.
            gc.collect()
        span = self._settings.schedule.window_from(self._step)
        if span is None or self._step < span.opening:
            self._due = NEVER if span is None else span.opening
            return
        self._due = self._step + 1
        if closing and self._step == span.first and process.in_compiled_code():
            # Its native span began in the last window, and would crash if it ended in this one.
            return
        if self._window is None:
            self._open(span)
        if self._window is not None:
            self._require_main_thread()
            self._window.begin_step(self._step)

    def _require_main_thread(self) -> None:
        # Only the thread that opened a window can close it, and one left open crashes the exit.
        if not process.on_main_thread():
            raise OSError("steps are taken outside the main thread")

    def _open(self, span: Span) -> None:
        self._rank, self._world = process.rank_and_world(self._torch)
        if not self._settings.selects(self._rank) or process.is_loader_worker(self._torch):
            self._due = NEVER
        elif self._torch.autograd._profiler_enabled():
            self._stand_down()
        else:
            self._require_main_thread()
            os.makedirs(self._settings.directory, exist_ok=True)
            if process.sigterm_is_default():
                signal.signal(signal.SIGTERM, self._sigterm_handler)
            self._window = Window(self._torch, self._settings.schedule, span, self._rank)
            self._opened = True

    def _close(self) -> None:
        window = self._window
        if window is None or not process.on_main_thread():
            return
        self._window = None
        window.stop(self._step)
        if window.first_recorded is None or not (self.started or process.uncaught_exception()):
            return
        try:
            path = window.save(self._settings.directory)
        except OSError as error:
            if process.raised_by_signal_handler(error):
                raise
            raise OSError(f"cannot save a trace in {self._settings.directory}: {error}") from error
        if not self._saved and self._speaks():
            self._announce(window, path)
        self._saved = True
        self._sum_up(window, path)

    def _sum_up(self, window: Window, path: str) -> None:
        profiled = sum(map(self._settings.selects, range(self._world or 1)))
        if not window.summary:
            if self._speaks():
                process.say(f"the trace is too large to sum up here; run: trainrig trace {path}")
        # The other ranks may never save a window that was cut short.
        elif profiled <= 1 or self._step < window.span.end:
            if self._speaks():
                process.say(*report.describe([window.summary]))
        elif summaries := claim_summaries(path, profiled):
            process.say(*report.describe(summaries))

    def _announce(self, window: Window, path: str) -> None:
        which = report.name_steps(window.first_recorded or 0, min(self._step, window.span.end - 1))
        if self._step < window.span.end:
            which += " (cut short)"
        process.say(
            f"traces are in {self._settings.directory}; open them at https://ui.perfetto.dev. "
            f"First: {which}, {os.path.relpath(path, self._settings.directory)}"
        )

    def _explain_no_trace(self) -> None:
        failed = process.uncaught_exception() is not None
        if not self.started:
            another_trains = not self._opened and os.path.isdir(self._settings.directory)
            if process.is_helper(self._torch) or another_trains:
                return
            self._rank, self._world = process.rank_and_world(self._torch)
        lowest = self._settings.lowest_rank
        if self._rank == 0 and self.started and (self._world or 1) <= lowest:
            among = f"of {self._world}" if self._world else "and knows of no other"
            why = f"is rank 0 {among}; the lowest to be profiled is rank {lowest}"
        elif not self._speaks():
            return
        elif not self.started and failed:
            why = "failed before its first optimizer update"
        elif not self.started:
            why = "made no optimizer update; a loop that has none can call trainrig.step()"
        else:
            why = self._why_no_step_was_recorded()
        process.say(f"no trace: {process.program()} {why}")

    def _why_no_step_was_recorded(self) -> str:
        if self._updated_in_backward and not self._step:
            return "updates only inside backward(); such a loop must call trainrig.step()"
        span = self._settings.schedule.window_from(0)
        if span is None or span.first == 0:
            return "had finished step 0 before the profiler could start; use warmup=1"
        unit = "trainrig.step() call" if self._by_hand else "optimizer update"
        return (
            f"ended after {self._step} {unit}{'' if self._step == 1 else 's'}, "
            f"and recording starts after {span.first}"
        )

    def _release_sigterm(self) -> None:
        if process.on_main_thread() and signal.getsignal(signal.SIGTERM) is self._sigterm_handler:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _on_sigterm(self, _signal: int, _frame: object) -> None:
        """Saves the window, then lets the signal do what it would have done."""
        # A handler that the script installed since may be calling this one. It decides, then.
        fatal = signal.getsignal(signal.SIGTERM) is self._sigterm_handler
        self._term_pending = fatal
        if not self._busy and (fatal or self._backward_pass() < 0):
            with self._guard():
                self._close()
                self._stop()
