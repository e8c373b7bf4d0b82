"""Normals seem to take no time, and the program then pauses where their memory goes back."""

import cupy

cupy.cuda.set_allocator(None)
generator = cupy.random.RandomState(1)  # @set_up
generator.standard_normal(1000)
normals = generator.standard_normal(2 * 10**9)  # @generate
del normals  # @delete
