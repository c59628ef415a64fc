# SPDX-License-Identifier: Apache-2.0
"""Random samples from a slow disk. On request, one of them is bad or never arrives."""

import time
from typing import Optional

import torch


class Samples:
    def __init__(self, count: int, fault: Optional[str]) -> None:
        self.count, self.fault = count, fault

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> torch.Tensor:
        fault = self.fault if index == 42 else None
        time.sleep(3600 if fault == "hang" else 0.05)
        sample = {} if fault == "crash" else {"image": torch.randn(64)}
        return sample["image"]
