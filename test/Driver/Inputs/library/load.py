"""Has one library allocate 32 ints, and another fill as many as it is told."""

import ctypes
import sys

first, second = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2])
first.allocate.restype = ctypes.POINTER(ctypes.c_int)
values = first.allocate(32)
first.fill(values, 16)
second.refill(values, int(sys.argv[3]))
print("last", values[31])
