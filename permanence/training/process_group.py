"""The processes that train together: one, or as many as `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from permanence.models.devices import pick_device


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    size: int
    device: torch.device

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def average(self, tensors: list[torch.Tensor]) -> None:
        """In place, with one exchange."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten().float() for tensor in tensors])
            distributed.all_reduce(flat)
            for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view(tensor.shape) / self.size)

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def join_process_group(device_name: str | None) -> Iterator[ProcessGroup]:
    device, size = pick_device(device_name), process_count()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if size > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank() if size > 1 else 0, size, device)
    finally:
        if size > 1:
            distributed.destroy_process_group()
