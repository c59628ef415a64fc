# SPDX-License-Identifier: Apache-2.0
"""A tiny training loop, and the parts to build others from.

Each marks iteration N with a span "iter#N", so that a test can see which iterations a trace holds,
and prints its losses exactly.
"""

import os
import time

import torch
from torch.optim import SGD

ITERATIONS = 12
LOOPS = {}


def loop(function):
    LOOPS[function.__name__] = function
    return function


def mark(i):
    with torch.profiler.record_function(f"iter#{i}"):
        pass


def wait_for_all_to_start():
    """On a busy machine, a rank may begin the rendezvous later than a test's limit for a stall."""
    folder = f"started.{os.environ['SLURM_JOB_ID']}"
    os.makedirs(f"{folder}/{os.getpid()}")
    while len(os.listdir(folder)) < int(os.environ["WORLD_SIZE"]):
        time.sleep(0.1)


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
