"""How workers' answers compare with the others on their tasks."""

from math import log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, prefetch


def label_ends(worker: Codes, label: Codes, ends: Out[Codes]) -> None:
    """Raise ends[2 w] to worker w's highest label, and ends[2 w + 1] to minus their lowest."""
    for e in range(worker.shape[0]):
        if (label[e] - ends[2 * worker[e]] > 0) or (label[e] + ends[2 * worker[e] + 1] < 0):
            ends[2 * worker[e]] = max(ends[2 * worker[e]], label[e])
            ends[2 * worker[e] + 1] = max(ends[2 * worker[e] + 1], -label[e])


def count_labels(
    worker: Codes, label: Codes, code: Codes, width: int, counts: Out[Offsets]
) -> None:
    """Add 1 to counts[code[worker] width + label] for each answer."""
    for e in range(worker.shape[0]):
        counts[code[worker[e]] * width + label[e]] += 1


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


def count_agreement(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    counted: Codes,  # (n_workers,) 1, or 0 for those whose answers are passed over
    labels: Out[Offsets],  # (n_classes,): adds the answers
    before: Out[Offsets],  # scratch: (n_classes,)
    by_size: Out[Matrix],  # (n_sizes, 2): adds the tasks, and their pairs of equal answers
) -> None:
    """A task goes to the row for its number of answers, or to the last."""
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            before[label[e]] = labels[label[e]]
        n = 0
        equal = 0
        for e in range(task_start[t], task_start[t + 1]):
            equal += counted[worker[e]] * (labels[label[e]] - before[label[e]])
            labels[label[e]] += counted[worker[e]]
            n += counted[worker[e]]
        by_size[min(n, by_size.shape[0] - 1), 0] += 1.0
        by_size[min(n, by_size.shape[0] - 1), 1] += equal


def _counted_answers(
    first: int, stop: int, worker: Codes, label: Codes, code: Codes, found: Out[Codes]
) -> int:
    """Put (code, label) of a task's answers into `found`, as far as they fit. Returns their number."""
    n = 0
    room = found.shape[0] // 2 - 1
    for e in range(first, stop):
        found[2 * min(n, room)] = code[worker[e]]
        found[2 * min(n, room) + 1] = label[e]
        n += 1 if code[worker[e]] >= 0 else 0
    return n


def tabulate_pairs(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    code: Codes,  # (n_workers,) below n_codes, or -1 to be passed over
    n_codes: int,
    largest: int,  # tasks with more answers are passed over
    found: Out[Codes],  # scratch: (2 most + 2,), where only so many answers of a task are compared
    table: Out[Offsets],  # (n_codes n_codes,): adds 1 for a pair, and 2^32 more if it agrees
) -> None:
    """Count each two answers to a task under the earlier one's and the later one's code."""
    for t in range(task_start.shape[0] - 1):
        n = _counted_answers(task_start[t], task_start[t + 1], worker, label, code, found)
        n = min(n, found.shape[0] // 2 - 1) if n <= largest else 0
        for i in range(n - 1):
            row = found[2 * i] * n_codes
            said = found[2 * i + 1]
            for j in range(i + 1, n):
                table[row + found[2 * j]] += 1 + ((1 if found[2 * j + 1] == said else 0) << 32)


def bin_pairs(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,) below 2^30
    label: Codes,  # (n_answers,)
    code: Codes,  # (n_workers,) their own, or -1 to be passed over
    found: Out[Codes],  # scratch: (2 largest + 2,), where tasks with more answers are passed over
    cursor: Out[Offsets],  # (n_workers,) the place of each one's next record
    records: Out[Codes],  # or empty, to only move the cursors
) -> None:
    """Each two answers to a task give the lower worker a record: twice the higher, plus 1 if they agree."""
    for t in range(task_start.shape[0] - 1):
        n = _counted_answers(task_start[t], task_start[t + 1], worker, label, code, found)
        for i in range(1, n if 2 * n < found.shape[0] else 0):
            own = found[2 * i]
            if records.shape[0]:
                soon = worker[min(task_start[t] + i + 16, worker.shape[0] - 1)]
                prefetch(records[min(cursor[soon], records.shape[0] - 1)])
                for j in range(i):
                    lower = min(own, found[2 * j])
                    equal = 1 if found[2 * j + 1] == found[2 * i + 1] else 0
                    records[cursor[lower]] = 2 * max(own, found[2 * j]) + equal
                    cursor[lower] += 1
            else:
                for j in range(i):
                    cursor[min(own, found[2 * j])] += 1


def frequent_pairs(
    start: Offsets,  # (n_pieces n + 1,): each piece has the records of a run of n workers
    first: int,  # worker of the run
    n: int,
    records: Codes,  # as `bin_pairs` writes them
    least: float,
    share: float,
    counts: Out[Offsets],  # scratch, zero before and after: (n_workers,)
    pairs: Out[Matrix],  # (room, 4): a worker of the run, a higher one, tasks shared, tasks agreed
) -> int:
    """The pairs who agree on more than `least` >= 0 tasks, and on `share` of those that they share.

    Returns their number, which may be more than there was room for.
    """
    n_pairs = 0
    n_pieces = (start.shape[0] - 1) // n
    for g in range(n):
        for piece in range(n_pieces):
            for r in range(start[piece * n + g], start[piece * n + g + 1]):
                counts[records[r] >> 1] += 1 + ((records[r] & 1) << 32)
        for piece in range(n_pieces):
            for r in range(start[piece * n + g], start[piece * n + g + 1]):
                both = counts[records[r] >> 1]
                counts[records[r] >> 1] = 0
                if both >> 32 > least and both >> 32 >= share * (both & 0xFFFFFFFF):
                    if n_pairs < pairs.shape[0]:
                        pairs[n_pairs, 0] = first + g
                        pairs[n_pairs, 1] = records[r] >> 1
                        pairs[n_pairs, 2] = both & 0xFFFFFFFF
                        pairs[n_pairs, 3] = both >> 32
                    n_pairs += 1
    return n_pairs


def task_agreement(
    task_start: Offsets,  # (n_tasks + 1,) of tasks with two answers or more
    label: Codes,  # (n_answers,)
    votes: Out[Codes],  # scratch, zero before and after: (n_classes,)
    shares: Out[Matrix],  # (n_tasks, 3)
) -> None:
    """The share of a task's pairs that agree, its square, and that of the pairs in its second class."""
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            votes[label[e]] += 1
        total = 0
        top = 0
        second = 0
        for e in range(task_start[t], task_start[t + 1]):
            pairs = votes[label[e]] * (votes[label[e]] - 1)
            votes[label[e]] = 0
            total += pairs
            second = max(second, min(top, pairs))
            top = max(top, pairs)
        n = task_start[t + 1] - task_start[t]
        shares[t, 0] = total / (n * (n - 1))
        shares[t, 1] = shares[t, 0] * shares[t, 0]
        shares[t, 2] = second / (n * (n - 1))
