"""A training loop that reads its loss at each step. With `profile`, it prints the kernel time that PyTorch measures."""

import sys

import torch


def train() -> None:
    layers = [torch.nn.Linear(4096, 4096, device="cuda") for _ in range(3)]
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(4096, 4096, device="cuda")
    for _ in range(20):
        loss = model(batch).square().mean()  # @forward
        optimizer.zero_grad()
        loss.backward()  # @backward
        optimizer.step()
        loss.item()  # @item


if sys.argv[1:] == ["profile"]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        train()
    kernels = [
        event
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA and not event.name.startswith(("Memcpy", "Memset"))
    ]
    print(len(kernels), round(sum(event.device_time_total for event in kernels) * 1000))
else:
    train()
