"""As much of PyTorch as `--guard` uses to turn its pool off. Blocks come through a library named as its allocator is."""
import ctypes
import os
import types

allocator = ctypes.CDLL(os.path.join(os.environ["LD_LIBRARY_PATH"], "libc10_cuda.so"))
allocator.take.restype = ctypes.c_void_p
ctypes.CDLL("libcuda.so.1").cuInit(0)
switches = []


class OutOfMemoryError(RuntimeError):
    pass


class AcceleratorError(RuntimeError):
    pass


class CUDAGraph:
    def capture_begin(self):
        pass

    def capture_end(self):
        pass


class UntypedStorage:
    def _share_cuda_(self):
        pass


_C = types.SimpleNamespace(_cuda_cudaCachingAllocator_enable=switches.append)
cuda = types.SimpleNamespace(CUDAGraph=CUDAGraph, memory=types.SimpleNamespace())
