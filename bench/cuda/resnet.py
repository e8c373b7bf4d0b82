"""For each line that it reads, prints the microseconds that ResNet-18 takes for one image.

At that size, launching costs more than computing. The first passes after a pause are left out.
"""

import sys
import time

import torch
import torchvision

model = torchvision.models.resnet18().cuda().eval()
image = torch.randn(1, 3, 224, 224, device="cuda")


def mean_us(passes: int) -> float:
    begin = time.perf_counter()
    for _ in range(passes):
        model(image)
        torch.cuda.synchronize()
    return (time.perf_counter() - begin) * 1e6 / passes


with torch.no_grad():
    for _line in sys.stdin:
        mean_us(50)
        print(f"resnet18 {mean_us(100):.1f}", flush=True)
