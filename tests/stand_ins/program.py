"""program.py [thread]: faults the stand-in driver from the user's line, through an installed package."""
import ctypes
import pathlib
import sys
import tempfile

PACKAGE = """
import ctypes
driver = ctypes.CDLL("libcuda.so.1")
function = ctypes.c_void_p()
driver.cuInit(0)
driver.cuModuleGetFunction(ctypes.byref(function), None, b"_Z8bad_loadPfPKfil")

def launch(index, depth=20):
    if depth:
        return launch(index, depth - 1)
    values = [ctypes.c_long(v) for v in (0x7fd8afe00000, 0x7fd8afe27200, 40000, index)]
    arguments = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    driver.cuLaunchKernel(function, 157, 1, 1, 256, 1, 1, 0, None, arguments, None)
"""


def größe(launch, index):
    launch(5)
    launch(index)  # guilty


with tempfile.TemporaryDirectory() as folder:
    packages = pathlib.Path(folder, "site-packages")
    packages.mkdir()
    (packages / "framework.py").write_text(PACKAGE)
    sys.path.append(str(packages))
    import framework

if "thread" in sys.argv:
    ctypes.CDLL(sys.argv[2]).fault_on_a_thread()
elif "cells" in sys.argv:
    for cell in range(50):
        index = 1 << 36 if cell == 49 else 5
        exec(compile("\n" * cell + f"framework.launch({index})", f"<cell {cell}>", "exec"))
elif "same-name" in sys.argv:
    for turn in range(50):
        index = 1 << 36 if turn == 49 else 5
        exec(compile("\n" * turn + f"(lambda: framework.launch({index}))()", "c", "exec"))
elif "odd-name" in sys.argv:
    code = compile("framework.launch(1 << 36)", "c", "exec")
    exec(code.replace(co_filename=type("Name", (str,), {"__slots__": ()})("c")))
else:
    for step in range(100):
        größe(framework.launch, 1 << 36 if step == 99 else 5)  # calls
framework.driver.cuCtxSynchronize()
