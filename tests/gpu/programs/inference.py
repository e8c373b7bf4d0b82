"""ResNet-18 on one image at a time, whose kernels are so short that gpuwhy samples them."""

import torch
import torchvision
from profiled import run


@torch.no_grad()
def infer() -> None:
    model = torchvision.models.resnet18().cuda().eval()
    image = torch.randn(1, 3, 224, 224, device="cuda")
    for _ in range(400):
        model(image).argmax().item()


run(infer)
