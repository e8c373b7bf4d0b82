"""What the PyTorch programs share."""

import sys
from collections.abc import Callable

import torch


def run(work: Callable[[], None]) -> None:
    """With the argument `profile`, prints the count and the nanoseconds of the kernels, by PyTorch's profiler."""
    if sys.argv[1:] != ["profile"]:
        work()
        return
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    kernels = [
        event
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.name.startswith(("Memcpy", "Memset"))
    ]
    print(len(kernels), round(sum(event.device_time_total for event in kernels) * 1000))
