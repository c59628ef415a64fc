# SPDX-License-Identifier: Apache-2.0
"""Loops that profile themselves, start threads and processes, or end badly."""

import faulthandler
import os
import pickle
import resource
import signal
import sys
import threading
import time
import types

import torch
from toy import ITERATIONS, backward, loop, make_model, mark, sgd, train


def with_own_profiler(start, stop, profiler=torch.profiler.profile):
    own = profiler()
    train(events={start: own.__enter__, stop: lambda: own.__exit__(None, None, None)})
    return own


@loop
def own_profiler_inside():
    print("own marks", [e.name for e in with_own_profiler(4, 6).events() if "iter#" in e.name])


@loop
def own_profiler_before():
    print("own marks", [e.name for e in with_own_profiler(0, 2).events() if "iter#" in e.name])


@loop
def own_legacy_profiler():
    with_own_profiler(4, 6, torch.autograd.profiler_legacy.profile)


@loop
def own_profiler_disabled():
    with_own_profiler(4, 6, lambda: torch.autograd.profiler.profile(enabled=False))


@loop
def own_profiler_on_thread():
    def profile():
        with torch.profiler.profile() as own:
            mark(99)
        print("own marks", [e.name for e in own.events()], file=sys.stderr)

    thread = threading.Thread(target=profile)
    train(events={4: lambda: (thread.start(), time.sleep(0.3)), 9: thread.join})


class Probe(torch.utils.data.Dataset):
    """Trains inside the worker, and says whether the worker's operators are being observed."""

    def __len__(self):
        return 1

    def __getitem__(self, index):
        parameter = torch.zeros(1)
        (optimizer,) = sgd([parameter])
        for _ in range(ITERATIONS):
            make_model()(torch.ones(8))
            optimizer.step()
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(100_000):
            parameter.neg_()
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


@loop
def loader_workers():
    def load():
        (growth,) = torch.utils.data.DataLoader(Probe(), num_workers=1)
        print("worker grew by KiB:", int(growth), flush=True)

    train(events={0: load, 4: load})


@loop
def fork_and_exit():
    def fork():
        if os.fork() == 0:
            signal.alarm(60)
            print("last words")
            sys.exit(7)
        print("child", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)

    train(events={2: fork, 4: fork, 8: fork})


@loop
def short():
    train(iterations=4)


@loop
def shorter():
    train(iterations=2)


@loop
def raises():
    train(events={4: lambda: 1 / 0})


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


@loop
def sigterm():
    train(events={4: terminate})


@loop
def sigterm_after_window():
    train(events={8: terminate})


@loop
def sigterm_while_saving():
    rename = os.rename
    os.rename = lambda *paths: (terminate(), rename(*paths))
    train()


@loop
def sigterm_own_handler():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    train(events={4: terminate})


def raise_while_saving(exception):
    def handler(*_):
        raise exception

    signal.signal(signal.SIGTERM, handler)
    try:
        sigterm_while_saving()
    except exception:
        sys.exit(3)


@loop
def handler_raises_while_saving():
    raise_while_saving(RuntimeError)


@loop
def handler_times_out_while_saving():
    raise_while_saving(TimeoutError)


@loop
def sigterm_native_handler():
    faulthandler.register(signal.SIGTERM)
    train(events={4: terminate})


@loop
def sigterm_chained_handler():
    def install():
        earlier = signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, lambda *args: callable(earlier) and earlier(*args))

    train(events={3: install, 4: terminate})


@loop
def waits_to_be_requeued():
    def wait():
        print("waiting", flush=True)
        time.sleep(120)

    train(events={} if os.environ.get("SLURM_RESTART_COUNT") else {4: wait})


@loop
def hard_exit():
    train(events={4: lambda: os._exit(0)})


def short_child(_index):
    short()


@loop
def forked_trainer():
    torch.multiprocessing.start_processes(short_child, start_method="fork")


@loop
def spawned_trainer():
    torch.multiprocessing.start_processes(short_child, start_method="spawn")


@loop
def on_a_thread():
    thread = threading.Thread(target=short)
    thread.start()
    thread.join()


@loop
def moves_to_a_thread():
    model = make_model()
    (optimizer,) = sgd(model.parameters())

    def iterate(numbers):
        for i in numbers:
            mark(i)
            backward(model)
            optimizer.step()

    iterate(range(4))
    thread = threading.Thread(target=iterate, args=[range(4, ITERATIONS)])
    thread.start()
    thread.join()


@loop
def sends_step_by_value():
    """Copies step() as cloudpickle does for a class of __main__, which no receiver can import."""

    def send(value):
        if isinstance(value, types.FunctionType) and value.__name__ == "step":
            return value  # PyTorch's own
        pickled = pickle.dumps(value)
        assert b"trainrig" not in pickled
        return pickle.loads(pickled)

    def step_a_copy():
        parameter = torch.zeros(1)
        parameter.grad = torch.ones(1)
        (optimizer,) = sgd([parameter])
        step = type(optimizer).step
        cells = tuple(types.CellType(send(cell.cell_contents)) for cell in step.__closure__)
        types.FunctionType(step.__code__, {}, closure=cells)(optimizer)
        assert parameter < 0

    train(events={4: step_a_copy})


@loop
def changes_directory():
    train(events={1: lambda: os.chdir("/")})


@loop
def same_process_id():
    os.getpid = lambda: 77
    train()


@loop
def no_room_for_export():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    train()


@loop
def broken_profiler():
    torch.profiler.profile.start_trace = lambda self: 1 / 0
    train()
