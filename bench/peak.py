"""Peak resident memory of a fresh process."""

import subprocess
import sys

# A child inherits ru_maxrss from its parent, so read the high-water mark of its own address space.
_REPORT = """
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def peak_megabytes(code):
    """Run Python source to its end, on Linux."""
    run = subprocess.run([sys.executable, "-c", code + _REPORT], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return int(run.stdout.split()[-1]) * 1024 / 1e6
