#!/usr/bin/env python3
"""Times a chain of OpenCV filters on OpenCL, which makes a new kernel object for every launch."""

import os
import statistics
import sys
import time
from typing import Any

import cv2
import numpy as np


def process(frame: Any) -> Any:
    image = cv2.GaussianBlur(cv2.UMat(frame), (7, 7), 1.5)
    image = cv2.cvtColor(cv2.resize(image, (1280, 720)), cv2.COLOR_BGR2GRAY)
    return cv2.threshold(cv2.Sobel(image, cv2.CV_8U, 1, 0), 40, 255, cv2.THRESH_BINARY)[1].get()


def main() -> None:
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU:")
    os.environ.setdefault("OPENCV_OPENCL_RUNTIME", "libOpenCL.so.1")  # the loader that linked programs get
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no OpenCL device. OPENCV_OPENCL_DEVICE chooses one, and OPENCV_OPENCL_RUNTIME a loader")
    frame = np.random.default_rng(1).integers(0, 255, (1080, 1920, 3), dtype=np.uint8)
    times = []
    for _ in range(int(sys.argv[1])):
        begin = time.perf_counter()
        process(frame)
        times.append(time.perf_counter() - begin)
    print(f"device: {cv2.ocl.Device.getDefault().name()}\nframe: {1e3 * statistics.median(times):.4f} ms")


if __name__ == "__main__":
    main()
