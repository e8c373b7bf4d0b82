"""Prints the microseconds that ResNet-18 takes for one image, where launching costs more than computing."""

import statistics
import time

import torch
import torchvision

model = torchvision.models.resnet18().cuda().eval()
image = torch.randn(1, 3, 224, 224, device="cuda")
passes_us = []
with torch.no_grad():
    for _ in range(400):
        begin = time.perf_counter()
        model(image)
        torch.cuda.synchronize()
        passes_us.append((time.perf_counter() - begin) * 1e6)
print(f"resnet18 {statistics.median(passes_us[50:]):.1f}")
