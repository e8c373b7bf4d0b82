"""A training loop that reads its loss at each step. With `profile`, it prints the kernel time that PyTorch measures."""

import torch
from profiled import run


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


run(train)
