# SPDX-License-Identifier: Apache-2.0
"""A Lightning run with two batches to an update. It marks Lightning's own step numbers."""

import pytorch_lightning as lightning
import torch
import toy


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = toy.make_model()

    def training_step(self, batch, index):
        if index % 2 == 0:
            toy.mark(self.global_step)
        return self.model(batch).pow(2).mean()

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


trainer = lightning.Trainer(max_epochs=3, accumulate_grad_batches=2, barebones=True)
trainer.fit(Module(), torch.utils.data.DataLoader(torch.randn(32, 8), batch_size=4))
print("updates", trainer.global_step)
