"""How often a worker is flagged as unlike their record, in simulated pairs of batches."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np

import crowdfuse as cf

N_WORKERS = 30


def batch(random, name, accuracy, n_tasks, shares, per_task=5, sets=False):
    """`accuracy` is (workers, true classes). Tasks differ in difficulty."""
    k = len(shares)
    worker = random.random((n_tasks, len(accuracy))).argsort(axis=1)[:, :per_task].ravel()
    task = np.repeat(np.arange(n_tasks), per_task)
    truth = random.choice(k, n_tasks, p=shares)[task]
    chance = 1 / k + (accuracy[worker, truth] - 1 / k) * random.beta(6, 0.7, n_tasks)[task]
    wrong = (truth + random.integers(1, k, len(task))) % k
    label = np.where(random.random(len(task)) < chance, truth, wrong).tolist()
    if sets:
        label = [[x, k + x % 2] if x else [x] for x in label]
    return cf.Answers.from_arrays([f"{name}{t}" for t in task], worker, label)


def flagged(seed, model, k=4, n_tasks=600, drop=0.0, harder=0.0, skewed=False, **design):
    """(n_workers,) after a second batch, in which worker 0 has lost `drop` of accuracy."""
    random = np.random.default_rng(seed)
    accuracy = random.uniform(0.7, 0.92, (N_WORKERS, 1)) + random.uniform(
        -0.08, 0.08, (N_WORKERS, k)
    )
    shares = np.full(k, 1 / k)
    cf.aggregate(batch(random, "a", accuracy, 1200, shares, **design)).save_model(
        model, replace=True
    )
    accuracy -= harder
    accuracy[0] = np.maximum(accuracy[0] - drop, 1 / k)
    if skewed:
        shares = np.append(0.7, np.full(k - 1, 0.3 / (k - 1)))
    workers = cf.aggregate(
        batch(random, "b", accuracy, n_tasks, shares, **design), model=model
    ).workers
    found = np.zeros(N_WORKERS, bool)
    found[workers["worker"].to_numpy()] = ["record" in flag for flag in workers["flag"].to_pylist()]
    return found


CASES = {
    "4 classes, 100 answers a worker": {},
    "20 answers a worker": {"n_tasks": 120},
    "2 classes, 3 answers a task": {"k": 2, "per_task": 3},
    "label sets": {"sets": True},
    "everyone 0.15 worse": {"harder": 0.15},
    "one class becomes 70% of tasks": {"skewed": True},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    seeds = range(max(round(40 * parser.parse_args().scale), 1))
    warnings.simplefilter("ignore", cf.InputWarning)
    print(
        "| Second batch | Unchanged, yet flagged | Fell by 0.25, caught | Fell to chance, caught |"
    )
    with tempfile.TemporaryDirectory() as folder:
        for title, case in CASES.items():
            mild, full = (
                np.array(
                    [flagged((seed, i), Path(folder, "m"), drop=drop, **case) for seed in seeds]
                )
                for i, drop in enumerate((0.25, 1))
            )
            others = np.append(mild[:, 1:], full[:, 1:])
            cells = f"{others.sum()} of {len(others):,} | {mild[:, 0].mean():.0%} | {full[:, 0].mean():.0%}"
            print(f"| {title} | {cells} |", flush=True)
