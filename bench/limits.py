"""How near each main kernel comes to this machine's limit, on one thread, inside a real fit.

A kernel cannot take less than its bytes need at the measured bandwidth, nor less than its arithmetic
needs at the rate of BLAS's matrix product. Tables that stay in the cache count as no bytes.

`objdump -d` shows packed arithmetic in all these kernels but `odds_posterior`, which
touches one number at a time.
"""

import time
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import crowdfuse as cf
from bench.crowds import table
from bench.test_matching import answers_with_topics
from crowdfuse._base import backend as _backend

N = 1_000_000
# kernel: (the argument with an entry per answer, bytes and operations per answer), at five answers a task
COSTS = {
    "table_posterior": (1, 4 + 8 / 5, 2 * 5 + 3),  # 5 classes
    "left_out_sweep": (1, 8 + 88 / 5, 8 * 5),
    "odds_posterior": (1, 8 + 8 / 5, 2 + 5),
    "weighted_average_sweep": (1, 8 + 88 / 5, 6 * 5),
    "sweep_answers": (1, 2 * 80 + 40 + 30, 4 * 10**2 + 40 * 10),  # rank 10
    "match_moments": (1, 20 + 64 / 5, 4 * 8 + 2 * 64 / 3),  # 8 columns; a third have the Hessian
}


def best_seconds(work):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(5))


def nanoseconds_per_answer():
    name, module = _backend._current()
    seconds, answers = Counter(), Counter()

    def timed(kernel):
        def call(*args):
            started = time.thread_time()
            result = getattr(module, kernel)(*args)
            seconds[kernel] += time.thread_time() - started
            answers[kernel] += len(args[COSTS[kernel][0]])
            return result

        return call

    jobs = [
        *((table(N), method) for method in ("auto", "dawid-skene", "one-coin", "bwa")),
        (table(N, 10, multi_label=True), "mljmf"),
        (answers_with_topics(N), "matching"),
    ]
    _backend._active = (
        name,
        SimpleNamespace(**vars(module) | {kernel: timed(kernel) for kernel in COSTS}),
    )
    for job in jobs:
        cf.aggregate(*job, n_threads=1)
    return {kernel: 1e9 * seconds[kernel] / answers[kernel] for kernel in COSTS}


def main():
    threadpool_limits(1)
    source, target, matrix = np.ones(2**25), np.ones(2**25), np.ones((600, 600))
    bandwidth = 2 * source.nbytes / best_seconds(lambda: np.copyto(target, source)) / 1e9
    peak = 2 * 600**3 / best_seconds(lambda: matrix @ matrix) / 1e9
    print(f"{bandwidth:.0f} GB/s, {peak:.0f} GFLOP/s, backend {cf.backend()}")
    rows = pd.DataFrame({"ns per answer": nanoseconds_per_answer()})
    rows["ns for its bytes"] = [cost[1] / bandwidth for cost in COSTS.values()]
    rows["ns for its arithmetic"] = [cost[2] / peak for cost in COSTS.values()]
    rows["times the limit"] = rows.iloc[:, 0] / rows.iloc[:, 1:].max(axis=1)
    print(rows.round(2).to_string())


if __name__ == "__main__":
    main()
