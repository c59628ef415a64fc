# SPDX-License-Identifier: Apache-2.0
"""Real trainers, with an evaluation that takes PAUSE seconds. Usage: pausing.py TRAINER"""

import os
import sys
import time

import torch
import toy

BATCHES = 100
PAUSE = float(os.environ["PAUSE"])


class Slow(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = toy.make_model()

    def forward(self, inputs, labels=None):
        end = time.monotonic() + (0 if self.training else PAUSE / BATCHES)
        while time.monotonic() < end:
            self.model(inputs)
        return {"loss": self.model(inputs).pow(2).mean()}


def samples(count):
    return [{"inputs": torch.randn(8), "labels": 0} for _ in range(count)]


def huggingface():
    from transformers import Trainer, TrainingArguments

    toy.wait_for_all_to_start()
    arguments = TrainingArguments(
        "out",
        use_cpu=True,
        ddp_backend="gloo",
        max_steps=6,
        eval_strategy="steps",
        eval_steps=6,
        save_steps=3,
        per_device_eval_batch_size=1,
        disable_tqdm=True,
    )
    Trainer(Slow(), arguments, train_dataset=samples(64), eval_dataset=samples(2 * BATCHES)).train()


def lightning():
    import pytorch_lightning as pl

    class Module(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.slow = Slow()

        def training_step(self, batch):
            return self.slow(**batch)["loss"]

        validation_step = training_step

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    toy.wait_for_all_to_start()
    trainer = pl.Trainer(
        max_epochs=1,
        strategy="ddp",
        num_nodes=2,
        devices=1,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
    )
    trainer.fit(Module(), *(torch.utils.data.DataLoader(samples(n)) for n in (8, 2 * BATCHES)))


def deepspeed():
    import deepspeed

    # Without this, the first call compiles a collective of its own for the CPU.
    deepspeed.ops.__compatible_ops__.clear()
    toy.wait_for_all_to_start()
    torch.distributed.init_process_group("gloo")
    model = Slow()
    config = {
        "train_micro_batch_size_per_gpu": 4,
        "zero_optimization": {"stage": 2, "reduce_bucket_size": 4096},
    }
    optimizer = torch.optim.AdamW(model.parameters())
    engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
    for _ in range(4):
        engine.backward(engine(torch.randn(4, 8))["loss"])
        engine.step()
    engine.eval()
    for _ in range(BATCHES if torch.distributed.get_rank() == 0 else 0):
        engine(torch.randn(4, 8))
    engine.save_checkpoint("out")


torch.set_num_threads(1)
globals()[sys.argv[1]]()
print("finished")
