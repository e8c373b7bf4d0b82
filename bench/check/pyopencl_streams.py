#!/usr/bin/env python3
"""PyOpenCL's arrays on two queues, which the arrays' own events order, with asynchronous transfers."""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as arrays
import pyopencl.clmath as clmath


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    one, two = cl.CommandQueue(context), cl.CommandQueue(context)
    values = np.linspace(0, 1, 1 << 18, dtype=np.float32)
    total = 0.0
    for step in range(int(sys.argv[1])):
        uploaded = arrays.to_device(one, values + step, async_=True)
        left = clmath.sin(uploaded) * 2
        right = (uploaded.with_queue(two) + 1) * left.with_queue(two)
        result, downloaded = right.get_async(one)
        total += float(arrays.sum(right, queue=two).get())
        downloaded.wait()
        total += float(result[0])
    print(f"sum: {total:.0f}")


if __name__ == "__main__":
    main()
