# SPDX-License-Identifier: Apache-2.0
"""Small training loops that know nothing of the profiler. Usage: loops.py NAME

Each marks iteration N with a span "iter#N", so that a test can see which iterations a trace holds,
and prints its losses exactly.
"""

import faulthandler
import os
import resource
import signal
import sys
import threading
import time

import torch
from torch.optim import SGD, Adam

ITERATIONS = 12
LOOPS = {}


def loop(function):
    LOOPS[function.__name__] = function
    return function


def mark(i):
    with torch.profiler.record_function(f"iter#{i}"):
        pass


def make_model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))


def backward(model):
    loss = model(torch.randn(4, 8)).pow(2).mean()
    loss.backward()
    print("loss", loss.item().hex(), flush=True)
    return loss


def sgd(parameters):
    return [SGD(parameters, lr=0.01)]


def train(make_optimizers=sgd, events=None, wrap=lambda model: model, iterations=ITERATIONS):
    """`events` maps an iteration to a function that runs between its backward pass and update."""
    model = wrap(make_model())
    optimizers = make_optimizers(list(model.parameters()))
    for i in range(iterations):
        mark(i)
        backward(model)
        (events or {}).get(i, lambda: None)()
        for optimizer in optimizers:
            optimizer.step()
        model.zero_grad()


@loop
def plain():
    train()


@loop
def two_optimizers():
    train(lambda ps: [SGD(ps[:2], lr=0.01), Adam(ps[2:])])


@loop
def one_per_parameter():
    train(lambda ps: [SGD([p], lr=0.01) for p in ps])


@loop
def once_per_group():
    train(lambda ps: sgd(ps) * 3)


@loop
def subclass():
    class Child(SGD):
        def step(self, closure=None):
            return super().step(closure)

    train(lambda ps: sgd(ps) and [Child(ps, lr=0.01)])


@loop
def wrapper_without_init():
    class Wrapper(torch.optim.Optimizer):
        def __init__(self, inner):
            self.inner = inner

        def step(self):
            self.inner.step()

    train(lambda ps: [Wrapper(*sgd(ps))])


@loop
def scheduler():
    def make(parameters):
        (optimizer,) = sgd(parameters)
        return [optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 2)]

    train(make)


@loop
def gan():
    model = make_model()
    optimizers = sgd(model[0].parameters()) + sgd(model[2].parameters())
    for i in range(ITERATIONS):
        mark(i)
        for optimizer in optimizers:
            backward(model)
            optimizer.step()
            model.zero_grad()


@loop
def lbfgs():
    model = make_model().eval()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=3)
    for i in range(ITERATIONS):
        mark(i)
        optimizer.step(lambda: model.zero_grad() or backward(model))


@loop
def no_autograd():
    parameter = torch.zeros(4)
    (optimizer,) = sgd([parameter])
    for i in range(ITERATIONS):
        mark(i)
        parameter.grad = torch.ones(4)
        optimizer.step()


@loop
def accumulation():
    model = make_model()
    (optimizer,) = sgd(model.parameters())
    for i in range(2 * ITERATIONS):
        mark(i)
        backward(model)
        if i % 2:
            optimizer.step()
            model.zero_grad()


@loop
def scaler_skips_two():
    model, scaler = make_model(), torch.amp.GradScaler("cpu")
    (optimizer,) = sgd(model.parameters())
    for i in range(ITERATIONS):
        mark(i)
        loss = model(torch.randn(4, 8)).mean() * (float("inf") if i < 2 else 1)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        model.zero_grad()


@loop
def spans_around_updates():
    model = make_model()
    (optimizer,) = sgd(model.parameters())
    for i in range(ITERATIONS):
        with torch.profiler.record_function(f"iter#{i}"):
            backward(model)
            optimizer.step()


def update_in_backward(after_iteration):
    model = make_model()
    for parameter in model.parameters():
        (optimizer,) = sgd([parameter])
        parameter.register_post_accumulate_grad_hook(lambda _, o=optimizer: o.step())
    for i in range(ITERATIONS):
        mark(i)
        backward(model)
        after_iteration()


@loop
def in_backward():
    update_in_backward(lambda: None)


@loop
def in_backward_by_hand():
    import trainrig

    update_in_backward(trainrig.step)


def print_graphs():
    from torch._dynamo.utils import counters

    print("graphs", counters["stats"]["unique_graphs"])


@loop
def compiled_model():
    train(wrap=lambda model: torch.compile(model, backend="aot_eager"))
    print_graphs()


@loop
def compiled_optimizer():
    model = make_model()
    optimizer = Adam(model.parameters())
    update = torch.compile(lambda: optimizer.step(), backend="eager")
    for i in range(ITERATIONS):
        mark(i)
        backward(model)
        update()
    print_graphs()


@loop
def compiled_iteration():
    model = make_model()
    (optimizer,) = sgd(model.parameters())

    @torch.compile(backend="aot_eager")
    def iteration(batch):
        loss = model(batch).pow(2).mean()
        loss.backward()
        optimizer.step()
        return loss

    for i in range(ITERATIONS):
        mark(i)
        print("loss", iteration(torch.randn(4, 8)).item().hex())
    print_graphs()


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
def inference():
    make_model()(torch.randn(4, 8))


@loop
def by_hand():
    import trainrig

    model = make_model()
    for i in range(ITERATIONS):
        mark(i)
        model(torch.randn(4, 8))
        trainrig.step()


@loop
def by_hand_with_optimizer():
    import trainrig

    train(lambda ps: [*sgd(ps), trainrig])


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


def main(name):
    torch.set_num_threads(1)
    LOOPS[name]()
    print("finished")


if __name__ == "__main__":
    main(sys.argv[1])
