"""program.py [WAY]: faults the stand-in driver from the user's line, through an installed package."""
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


def run_anew(path, name, body):
    """Frees the function once it has run, so that the next one gets its addresses."""
    names = {"framework": framework}
    exec(compile(f"def {name}():\n{body}", path, "exec"), names)
    names.pop(name)()


if "thread" in sys.argv:
    ctypes.CDLL(sys.argv[2]).fault_on_a_thread()
elif "cells" in sys.argv:
    for cell in range(50):
        index = 1 << 36 if cell == 49 else 5
        exec(compile("\n" * cell + f"framework.launch({index})", f"<cell {cell}>", "exec"))
elif "edited" in sys.argv:
    for turn in range(50):
        index = 1 << 36 if turn == 49 else 5
        run_anew("c", "f", "    a = 1\n" * 10 + "\n" * (turn + 3) + f"    framework.launch({index})")
elif "moved" in sys.argv:
    for turn in range(10, 50):
        index = 1 << 36 if turn == 49 else 5
        run_anew(f"/sweep/{turn}/model_definition.py", "f", f"    framework.launch({index})")
elif "renamed" in sys.argv:
    for turn in range(10, 50):
        index = 1 << 36 if turn == 49 else 5
        run_anew("/torchinductor_me/c.py", f"f{turn}", f"    framework.launch({index})")
elif "deep" in sys.argv:
    exec(compile("def down(n): down(n - 1) if n else framework.launch(1 << 36)", "/site-packages/a.py", "exec"))
    globals()["down"](300)  # deep
elif "odd-name" in sys.argv:
    code = compile("framework.launch(1 << 36)", "c", "exec")
    exec(code.replace(co_filename=type("Name", (str,), {"__slots__": ()})("c")))
else:
    for step in range(100):
        größe(framework.launch, 1 << 36 if step == 99 else 5)  # calls
framework.driver.cuCtxSynchronize()
