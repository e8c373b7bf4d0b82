"""Normals seem to take no time, and the program then pauses where the generator is deleted."""

import numpy
import pycuda.autoinit  # noqa: F401
from pycuda import curandom, gpuarray

generator = curandom.XORWOWRandomNumberGenerator()  # @set_up
normals = gpuarray.empty(10**9, numpy.float64)
generator.fill_normal(normals)  # @generate
del generator  # @delete
