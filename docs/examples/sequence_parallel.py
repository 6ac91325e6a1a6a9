"""Trains the recurrence h[t] = decay * h[t - 1] + x[t], with each rank holding a stretch of time.

    torchrun --standalone --nproc-per-node 2 sequence_parallel.py

Between the ranks go two numbers for each sequence and channel, however long the sequences are.
"""

import os

import torch
import torch.distributed as dist
from torch import Tensor

import primjit.distributed

BATCH, TIME, CHANNELS = 4, 1001, 8


def compose(earlier: tuple[float, float], later: tuple[float, float]) -> tuple[float, float]:
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


def moving_average(decay: Tensor, x: Tensor) -> Tensor:
    """For `decay` of [channels], and this rank's stretch `x` of [batch, time, channels]."""
    h: Tensor = primjit.distributed.scan((decay, (1 - decay) * x), op=compose, axis=1)[1]
    return h


def train(device: torch.device, steps: int = 30) -> list[float]:
    """Learns the decay of each channel. Returns the loss of the whole sequences at each step."""
    # A real program would read only its own stretch.
    torch.manual_seed(0)
    sequences = torch.randn(BATCH, TIME, CHANNELS)
    x = sequences.tensor_split(dist.get_world_size(), dim=1)[dist.get_rank()].to(device)
    target = moving_average(torch.linspace(0.3, 0.9, CHANNELS, device=device), x)

    memory = torch.zeros(CHANNELS, device=device, requires_grad=True)
    losses = []
    for _ in range(steps):
        loss = (moving_average(memory.sigmoid(), x) - target).square().sum() / (BATCH * TIME)
        (gradient,) = torch.autograd.grad(loss, memory)
        with torch.no_grad():
            # Each rank has its own part of the loss, and of a parameter's gradient.
            dist.all_reduce(loss)
            dist.all_reduce(gradient)
            memory -= 5 * gradient
        losses.append(loss.item())
    return losses


def main() -> None:
    if torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"]):
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", device_id=device)
    else:
        device = torch.device("cpu")
        dist.init_process_group("gloo")
    first, *_, last = train(device)
    if dist.get_rank() == 0:
        print(f"On {dist.get_world_size()} ranks, the loss fell from {first:.6f} to {last:.6f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
