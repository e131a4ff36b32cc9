"""Times a base commit and the working tree in turns, and fails on a slowdown beyond the noise.

Both sides run the working tree's benchmarks, without the peers and other slow ones. Arguments that are
not known here go to pytest, such as `-k shapes`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def slowdowns(base, tree, margin):
    """{name: ratio} from {name: best seconds of each turn}.

    A slowdown counts if the tree's best time exceeds the base's best by the margin, and also its worst.
    """
    limits = {name: max(min(times) * (1 + margin), max(times)) for name, times in base.items()}
    return {
        name: min(times) / min(base[name])
        for name, times in tree.items()
        if min(times) > limits.get(name, float("inf"))
    }


def git(*words):
    return subprocess.check_output(["git", *words], cwd=ROOT)


def installed(commit, folder):
    """A commit, or with None the working tree, built into a folder for PYTHONPATH."""
    (source := folder / "source").mkdir(parents=True)
    if commit:
        subprocess.run(["tar", "-x"], input=git("archive", commit), cwd=source, check=True)
    else:
        for name in (
            git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode().split("\0")
        ):
            if (ROOT / name).is_file():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, source / name)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*pip, folder / "site", source], check=True)
    return folder / "site"


def timings(site, arguments):
    """(best seconds by benchmark, whether all of them ran)"""
    environment, report = {**os.environ, "PYTHONPATH": str(site)}, site.parent / "timings.json"
    where = subprocess.check_output(
        [sys.executable, "-c", "import crowdfuse; print(crowdfuse)"], env=environment, text=True
    )
    assert str(site) in where, f"another crowdfuse is imported: {where}"
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tracked",
        f"--benchmark-json={report}",
        *arguments,
    ]
    run = subprocess.run(line, cwd=ROOT, env=environment, capture_output=True, text=True)
    found = json.loads(report.read_text() or "{}").get("benchmarks", []) if report.exists() else []
    if not found:
        sys.exit(f"no benchmark ran:\n{run.stdout}{run.stderr}")
    return {b["fullname"]: b["stats"]["min"] for b in found}, run.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="a commit, such as main")
    parser.add_argument("--margin", type=float, default=0.25)
    parser.add_argument("--turns", type=int, default=3, help="and as many again for any suspect")
    parser.add_argument("--scale", default="0.2")
    args, rest = parser.parse_known_args()
    times = {"base": defaultdict(list), "tree": defaultdict(list)}
    with tempfile.TemporaryDirectory() as scratch:
        sites = {
            "base": installed(args.base, Path(scratch, "base")),
            "tree": installed(None, Path(scratch, "tree")),
        }
        chosen = ["bench"]
        for _ in ("all", "suspects"):
            for side in ["base", "tree"] * args.turns:
                found, whole = timings(sites[side], [*chosen, f"--scale={args.scale}", *rest])
                if side == "tree" and not whole:
                    sys.exit("a benchmark fails on the working tree: run pytest bench --tracked")
                for name, seconds in found.items():
                    times[side][name].append(seconds)
            if not (chosen := slowdowns(times["base"], times["tree"], args.margin)):
                break
    for name, seconds in times["tree"].items():
        ratio = f"{min(seconds) / min(times['base'][name]):.2f}" if name in times["base"] else "new"
        print(f"{ratio:>6}  {name}{'  SLOWER' * (name in chosen)}")
    sys.exit(bool(chosen))


if __name__ == "__main__":
    main()
