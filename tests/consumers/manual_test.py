"""Runs each command of the manual that starts with `$`, and looks for the lines that the manual shows, in order."""
import os
import pathlib
import re
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
PATH = os.path.join(os.environ["GPUDIAG_BUILD"], "bin") + os.pathsep + os.environ["PATH"]


def examples():
    """Other pages use what the walks of start.md have made."""
    for page in sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.name != "start.md", page)):
        for block in re.findall(r"^```\n(\$ .*?)^```", page.read_text(), re.M | re.S):
            yield page.name, block.splitlines()


class Manual(unittest.TestCase):
    def test_shows_real_output(self):
        self.assertGreater(len(list(examples())), 20)
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        folder = scratch.name
        for name in ("tests", "replay", "examples"):
            os.symlink(ROOT / name, os.path.join(folder, name))
        for page, lines in examples():
            with self.subTest(page=page, command=lines[0]):
                script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
                output = subprocess.run(["bash", "-c", script], cwd=folder, env={**os.environ, "PATH": PATH}, text=True,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
                printed = iter(line.strip() for line in output.splitlines())
                for line in lines:
                    if not line.startswith("$ ") and line.strip() not in ("", "..."):
                        self.assertTrue(line.strip() in printed, f"no line `{line}` in:\n{output}")


unittest.main()
