"""For each line that it reads, prints the microseconds that ResNet-18 takes for one image.

At that size, launching costs more than computing.
"""

import statistics
import sys
import time

import torch
import torchvision

model = torchvision.models.resnet18().cuda().eval()
image = torch.randn(1, 3, 224, 224, device="cuda")
with torch.no_grad():
    for _line in sys.stdin:
        passes_us = []
        for _ in range(50):
            begin = time.perf_counter()
            model(image)
            torch.cuda.synchronize()
            passes_us.append((time.perf_counter() - begin) * 1e6)
        print(f"resnet18 {statistics.median(passes_us):.1f}", flush=True)
