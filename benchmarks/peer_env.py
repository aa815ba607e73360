"""Runs a peer's script in an environment of its own, since the peers' requirements clash with ours."""

import json
import subprocess
import sys

from benchmarks.publish import CACHE

PYTHON = "python3.11"  # neither AutoGluon nor mealpy installs on 3.14


class Environment:
    """A virtual environment in the benchmarks' cache, which holds these pip requirements."""

    def __init__(self, name, *requirements):
        self.folder = CACHE / name
        self.requirements = requirements
        self.python = self.folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    def build(self):
        """Make the environment, unless it was made from the same requirements."""
        record, wanted = self.folder / "requirements.txt", "\n".join(self.requirements)
        if not record.exists() or record.read_text() != wanted:
            subprocess.run([PYTHON, "-m", "venv", "--clear", self.folder], check=True)
            subprocess.run([self.python, "-m", "pip", "install", "--quiet", *self.requirements], check=True)
            record.write_text(wanted)

    def output(self, script_path, *args):
        """Run a script, and return what it prints. The first call builds the environment."""
        self.build()
        # -I keeps the script's folder and PYTHONPATH off the path, where they could hide the peer's imports.
        command = [self.python, "-I", script_path, *map(str, args)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    def run(self, script_path, *args):
        """Return what the script prints, parsed as JSON."""
        return json.loads(self.output(script_path, *args))
