"""Time, peak memory and scratch of the command on a large dump: in memory, under --memory and on a cluster.

Each of PLACES is "memory", a size for --memory such as 1GB, or dask=N for N local workers of 1 GB and one
thread. With "release:" in front, the earlier release runs it. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from crowdfuse.simulate._crowds import names, noisy_labels

PER_TASK, N_CLASSES, MOST_WORKERS, FILE_ROWS = 5, 5, 200_000, 5_000_000


def write_dump(folder, n_answers, ending="csv", multi_label=False):
    """Text ids. Each task's answers are in five different files, in no order."""
    random, n_tasks = np.random.default_rng(0), n_answers // PER_TASK
    m = int(np.clip(n_tasks // 100, 10, MOST_WORKERS))
    workers, classes = names("worker-", m), names("class-", N_CLASSES)
    truth = random.integers(N_CLASSES, size=n_tasks, dtype=np.int8)
    accuracy, order = random.beta(6, 2, m), np.arange(n_tasks, dtype=np.int32)
    accuracy[random.random(m) < 0.1] = 1 / N_CLASSES

    def with_prefix(task):
        return pc.binary_join_element_wise("task-", pa.array(task).cast(pa.string()), "")

    folder.mkdir(parents=True)
    for turn in range(PER_TASK):
        random.shuffle(order)
        for i, task in enumerate(np.array_split(order, max(n_tasks // FILE_ROWS, 4))):
            worker = random.integers(m // PER_TASK, size=len(task)) * PER_TASK + turn
            label = classes.take(noisy_labels(random, truth[task], accuracy[worker], N_CLASSES))
            if multi_label:
                other = noisy_labels(random, task % N_CLASSES, accuracy[worker], N_CLASSES)
                label = pc.binary_join_element_wise(
                    label, names("tag-", N_CLASSES).take(other), "|"
                )
            rows = pa.table(
                {"task": with_prefix(task), "worker": workers.take(worker), "label": label}
            )
            path = folder / f"{turn}-{i:03}.{ending}"
            if ending == "csv":
                csv.write_csv(rows, path, csv.WriteOptions(quoting_style="none"))
            else:
                parquet.write_table(rows, path, compression="zstd")
    gold = random.choice(n_tasks, min(1000, n_tasks // 10), replace=False)
    rows = pa.table({"task": with_prefix(gold), "label": classes.take(truth[gold])})
    csv.write_csv(rows, folder.with_name(f"{folder.name}-gold.csv"))


def scratch_bytes(pid):
    """Of the open files that have no name."""
    sizes = {}
    with suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(link).endswith("(deleted)"):
                    sizes[link.stat().st_ino] = link.stat().st_blocks * 512
    return sum(sizes.values())


def high_water(pid):
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return 1024 * int(next(line for line in lines if line.startswith("VmHWM")).split()[1])
    return 0


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def measured(line, place):
    """Seconds, the peak bytes of the command and of a Dask worker, and the bytes of scratch and traffic."""
    with ExitStack() as stack:
        pids = []
        if place.startswith("dask="):
            from distributed import Client, LocalCluster

            options = {
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                "memory_limit": "1GB",
            }
            cluster = LocalCluster(n_workers=int(place[5:]), threads_per_worker=1, **options)
            client = stack.enter_context(Client(stack.enter_context(cluster)))
            pids = list(client.run(os.getpid).values())
            line = [*line, "--scheduler", cluster.scheduler_address]
        elif place != "memory":
            line = [*line, "--memory", place]
        started, sent, peak, scratch = time.perf_counter(), loopback_bytes(), 0, 0
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
            while run.poll() is None:
                peak = max(peak, high_water(run.pid))
                scratch = max(scratch, sum(map(scratch_bytes, [run.pid, *pids])))
                time.sleep(0.1)
            assert not run.returncode, run.stderr.read()
        seconds, of_worker = time.perf_counter() - started, max(map(high_water, pids), default=0)
        return seconds, peak, of_worker, scratch, loopback_bytes() - sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=float)
    parser.add_argument("places", nargs="+")
    parser.add_argument("--method", default="auto", help="mljmf gets label sets")
    parser.add_argument("--ending", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--release", help="the Python of an environment with an earlier release")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to leave the dump, or to find it"
    )
    args = parser.parse_args()
    n, multi_label = int(args.answers), args.method == "mljmf"
    with tempfile.TemporaryDirectory() as scratch:
        dump = (args.keep or Path(scratch)) / f"{n}-{args.ending}{'-sets' * multi_label}"
        if not dump.exists():
            write_dump(dump, n, args.ending, multi_label)
        for i, place in enumerate(args.places):
            python = args.release if place.startswith("release:") else sys.executable
            output = f"{scratch}/{i}{'-*' * ('dask' in place)}.{args.ending}"
            line = [
                python,
                "-m",
                "crowdfuse",
                "aggregate",
                dump,
                "-o",
                output,
                "--method",
                args.method,
            ]
            line += [] if multi_label else ["--gold", f"{dump}-gold.csv"]
            seconds, peak, of_worker, on_disk, sent = measured(line, place.removeprefix("release:"))
            print(
                f"{n:,} answers, {place:12}{seconds:7.1f} s, peak {peak / 1e6:,.0f} MB, scratch"
                f" {on_disk / n:.0f} bytes an answer"
                + f", a worker's peak {of_worker / 1e6:,.0f} MB, {sent / 1e6:,.0f} MB sent"
                * bool(of_worker),
                flush=True,
            )


if __name__ == "__main__":
    main()
