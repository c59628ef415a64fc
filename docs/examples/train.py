# SPDX-License-Identifier: Apache-2.0
"""The manual's training program. It runs on GPUs or on the CPU, and knows nothing of trainrig."""

import argparse

import torch
import torch.distributed as dist
from data import Samples

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=1)
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--fault", choices=["hang", "crash"])
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
dist.init_process_group("nccl" if device == "cuda" else "gloo")
model = torch.nn.Linear(64, 1).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
samples = Samples(args.steps * args.batch_size, args.fault if dist.get_rank() == 2 else None)

for batch in torch.utils.data.DataLoader(samples, args.batch_size):
    optimizer.zero_grad()
    model(batch.to(device)).pow(2).mean().backward()
    dist.all_reduce(model.weight.grad)
    optimizer.step()
dist.destroy_process_group()
