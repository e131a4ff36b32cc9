"""How workers' answers compare with the others on their tasks."""

from math import log

from ..arrays import Codes, Matrix, Offsets, Out, Vector

AHEAD = 32  # answers whose tasks are fetched together


def worker_matches(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    counted: Codes,  # (n_workers,) 1 for those whom the others are compared with, or 0
    chance: Vector,  # (n_classes,)
    votes: Out[Vector],  # scratch, zero before and after: (n_classes,)
    sums: Out[Matrix],  # (n_workers, 3)
) -> None:
    """With `same` of `others` counted answers beside one that equal it, add for a counted worker 1 and
    same / others - chance, if there are others; for the rest, log((others + 1/2) / (same + 1/2))."""
    for t in range(task_start.shape[0] - 1):
        n = 0.0
        for e in range(task_start[t], task_start[t + 1]):
            votes[label[e]] += counted[worker[e]]
            n += counted[worker[e]]
        share = 1.0 / max(n - 1.0, 1.0)
        for e in range(task_start[t], task_start[t + 1]):
            w = worker[e]
            if not counted[w]:
                sums[w, 2] += log((n + 0.5) / (votes[label[e]] + 0.5))
            elif n > 1.0:
                sums[w, 0] += 1.0
                sums[w, 1] += (votes[label[e]] - 1.0) * share - chance[label[e]]
        for e in range(task_start[t], task_start[t + 1]):
            votes[label[e]] = 0.0


def witness_gaps(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    witness: Codes,  # (n_workers,) 1, or 0 for a suspect
    votes: Out[Vector],  # scratch, zero before and after: (n_classes,)
    sums: Out[Matrix],  # (n_workers, 2)
) -> None:
    """For a suspect's answer beside two or more witnesses, add d and its square. d is the share of
    the witnesses' pairs that agree, less the share of the witnesses who agree with the suspect."""
    for t in range(task_start.shape[0] - 1):
        n = 0.0
        agreeing = 0.0
        for e in range(task_start[t], task_start[t + 1]):
            agreeing += witness[worker[e]] * votes[label[e]]
            votes[label[e]] += witness[worker[e]]
            n += witness[worker[e]]
        if n > 1.0:
            for e in range(task_start[t], task_start[t + 1]):
                if not witness[worker[e]]:
                    gap = (2.0 * agreeing / (n - 1.0) - votes[label[e]]) / n
                    sums[worker[e], 0] += gap
                    sums[worker[e], 1] += gap * gap
        for e in range(task_start[t], task_start[t + 1]):
            votes[label[e]] = 0.0


def overlap_sums(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    gold: Codes,  # (n_tasks,) the class, or -1; may be empty
    role: Codes,  # (n_workers,) 1 for an insider, plus 2 for an outsider
    votes: Out[Vector],  # scratch, zero before and after: (n_classes,)
    labels: Out[Matrix],  # (3, n_classes): those of the answers that count; of all outsiders
    sums: Out[Matrix],  # (2, 4): agreement, tasks, answers to gold, right ones
) -> None:
    """Row 0 is for the insiders and row 1 for the outsiders. An answer counts if another outsider's
    stands beside it, and its agreement is the share of those that equal it."""
    for t in range(task_start.shape[0] - 1):
        n = 0.0
        present = 0
        for e in range(task_start[t], task_start[t + 1]):
            outside = role[worker[e]] >> 1
            votes[label[e]] += outside
            labels[2, label[e]] += outside
            n += outside
            present = present | role[worker[e]]
        truth = gold[t] if gold.shape[0] else -1
        for side in range(2):
            if (present >> side) & 1:
                agreement = 0.0
                met = 0.0
                for e in range(task_start[t], task_start[t + 1]):
                    own = (role[worker[e]] >> side) & 1
                    outside = role[worker[e]] >> 1
                    counts = own if n > outside else 0
                    labels[side, label[e]] += counts
                    agreement += counts * (votes[label[e]] - outside) / max(n - outside, 1.0)
                    met = max(met, 1.0 * counts)
                    if truth >= 0:
                        sums[side, 2] += own
                        sums[side, 3] += own if label[e] == truth else 0
                sums[side, 0] += agreement
                sums[side, 1] += met
        for e in range(task_start[t], task_start[t + 1]):
            votes[label[e]] = 0.0


def worker_records(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    first: int,  # worker of a run
    cursor: Out[Offsets],  # (n,) for each of the run, the number of their next record
    records: Out[
        Codes
    ],  # three numbers for each: where the task's answers start and stop, the label
) -> None:
    """The answers of a run of workers, sorted by worker."""
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            g = worker[e] - first
            if g >= 0 and g < cursor.shape[0]:
                place = 3 * cursor[g]
                cursor[g] += 1
                records[place] = task_start[t]
                records[place + 1] = task_start[t + 1]
                records[place + 2] = label[e]


def frequent_pairs(
    worker_start: Offsets,  # (n + 1,) offsets into the records, for a run of workers
    first: int,  # worker of the run
    records: Codes,  # as `worker_records` writes them
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    least: float,
    share: float,
    met: Out[Codes],  # scratch: (n_workers + 1,)
    counts: Out[Codes],  # scratch, zero before and after: (2 n_workers,)
    pairs: Out[Matrix],  # (room, 4): a worker of the run, another, tasks shared, tasks agreed
) -> int:
    """The pairs who agree on more than `least` tasks, and on `share` of those that they share.

    Returns their number, which may be more than there was room for.
    """
    n_pairs = 0
    for g in range(worker_start.shape[0] - 1):
        n_met = 0
        start = worker_start[g]
        while start < worker_start[g + 1]:
            stop = min(start + AHEAD, worker_start[g + 1])
            fetched = 0
            for r in range(start, stop):  # no branches here, so that the cache misses overlap
                fetched = fetched ^ worker[records[3 * r]] ^ label[records[3 * r]]
                fetched = fetched ^ worker[records[3 * r + 1] - 1] ^ label[records[3 * r + 1] - 1]
            met[n_met] = fetched
            for r in range(start, stop):
                said = records[3 * r + 2]
                for f in range(records[3 * r], records[3 * r + 1]):
                    other = worker[f]
                    met[n_met] = other
                    n_met += 1 if counts[2 * other] == 0 else 0
                    counts[2 * other] += 1
                    counts[2 * other + 1] += 1 if label[f] == said else 0
            start = stop
        for i in range(n_met):
            other = met[i]
            agreed = counts[2 * other + 1]
            if agreed > least and agreed >= share * counts[2 * other] and other != first + g:
                if n_pairs < pairs.shape[0]:
                    pairs[n_pairs, 0] = first + g
                    pairs[n_pairs, 1] = other
                    pairs[n_pairs, 2] = counts[2 * other]
                    pairs[n_pairs, 3] = agreed
                n_pairs += 1
            counts[2 * other] = 0
            counts[2 * other + 1] = 0
    return n_pairs
