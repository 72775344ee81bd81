"""Turns off the memory pools of PyTorch and CuPy as they are imported, for `gpudiag exec --guard` and `--sanitize`.

A pool hides where each array ends. gpudiag puts this folder first on PYTHONPATH, so Python runs this file as it starts.
PyTorch's own variable for the purpose would break graphs and shared tensors. They get the pool back while they are made.
"""

import ctypes
import functools
import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Callable, Dict, Optional, Sequence


def tell_gpudiag(pool: bytes, is_off: bool) -> None:
    switched = getattr(ctypes.CDLL(None), "gpudiag_pool_switched", None)  # It is absent under --sanitize.
    if switched is not None:
        switched(pool, int(is_off))


class TorchPool:
    """It is on while anything has borrowed it."""

    def __init__(self, enable: Callable[[bool], None]) -> None:
        self.enable = enable
        self.borrowers = 0
        self.add_borrowers(0)

    def add_borrowers(self, count: int) -> None:
        self.borrowers = max(self.borrowers + count, 0)
        self.enable(self.borrowers > 0)
        tell_gpudiag(b"PyTorch", self.borrowers == 0)

    def borrowing(self, begin: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(begin)
        def borrow_and_begin(*arguments: Any, **keywords: Any) -> Any:
            self.add_borrowers(1)
            try:
                return begin(*arguments, **keywords)
            except BaseException:
                self.add_borrowers(-1)
                raise

        return borrow_and_begin

    def returning(self, end: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(end)
        def end_and_return(*arguments: Any, **keywords: Any) -> Any:
            try:
                return end(*arguments, **keywords)
            finally:
                self.add_borrowers(-1)

        return end_and_return

    def sharing(self, share: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def move_and_share(storage: Any) -> Any:
            try:
                return share(storage)
            except RuntimeError:  # Only what is in the pool can be shared.
                self.borrowing(storage.resize_)(storage.nbytes())  # It moves, even to the same size.
                self.add_borrowers(-1)
                return share(storage)

        return move_and_share


def keep_out_of_memory_errors(torch: Any) -> None:
    """Without its pool, PyTorch raises the same error for a full GPU as for any other failure of CUDA's."""
    general = getattr(torch, "AcceleratorError", None)  # From PyTorch 2.8.
    if general is None:
        return
    both: Any = type("OutOfMemoryError", (torch.OutOfMemoryError, general), {"__module__": "torch"})

    def new(kind: Any, *arguments: Any) -> Any:
        is_full = kind is general and "CUDA error: out of memory" in str(arguments[:1])
        return RuntimeError.__new__(both if is_full else kind, *arguments)

    def word_as_the_pool_does(error: Any, message: str = "") -> None:
        RuntimeError.__init__(error, "CUDA out of memory. " + message)

    both.__init__ = word_as_the_pool_does
    general.__new__ = staticmethod(new)


def unpool_torch(torch: Any) -> None:
    enable = getattr(torch._C, "_cuda_cudaCachingAllocator_enable", None)  # From PyTorch 2.6, if it has CUDA.
    if enable is None:
        return
    keep_out_of_memory_errors(torch)
    pool = TorchPool(enable)
    graph = torch.cuda.CUDAGraph
    graph.capture_begin = pool.borrowing(graph.capture_begin)
    graph.capture_end = pool.returning(graph.capture_end)
    torch.UntypedStorage._share_cuda_ = pool.sharing(torch.UntypedStorage._share_cuda_)
    for module in (torch._C, torch.cuda.memory):
        for name in dir(module):
            if name.startswith("_cuda_beginAllocate"):
                setattr(module, name, pool.borrowing(getattr(module, name)))
            elif name.startswith("_cuda_endAllocate"):
                setattr(module, name, pool.returning(getattr(module, name)))


def unpool_cupy(cupy: Any) -> None:
    def allocate(size: int) -> Any:
        """A graph that is being captured keeps using its arrays after they are freed, which only the pool allows."""
        in_a_graph = cupy.cuda.get_current_stream().is_capturing()
        tell_gpudiag(b"CuPy", not in_a_graph)
        if in_a_graph:
            return cupy.get_default_memory_pool().malloc(size)
        return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)

    cupy.cuda.set_allocator(allocate)


class AfterImport:
    """Calls a function with each of some modules, once that has been imported."""

    def __init__(self, functions: Dict[str, Callable[[Any], None]]) -> None:
        self.functions = functions

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: Optional[ModuleType] = None
    ) -> Optional[ModuleSpec]:
        if name not in self.functions:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None or isinstance(spec.loader, type):
            return spec
        execute = spec.loader.exec_module

        def execute_and_call(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                self.call(name, module)

        setattr(spec.loader, "exec_module", execute_and_call)
        return spec

    def call(self, name: str, module: ModuleType) -> None:
        try:
            self.functions[name](module)
        except (AttributeError, RuntimeError):
            pass  # Its pool stays on, which the report says.


def run_the_hidden_sitecustomize() -> None:
    """This file stands in front of the one that the system or the user may have."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    if PathFinder.find_spec(__name__) is not None:
        del sys.modules[__name__]
        importlib.import_module(__name__)


sys.meta_path.insert(0, AfterImport({"torch": unpool_torch, "cupy": unpool_cupy}))
run_the_hidden_sitecustomize()
