"""Plain and weighted votes."""

from ..arrays import Codes, Matrix, Offsets, Out, Vector


def add_votes(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,)
    scores: Out[Matrix],  # (n_tasks, n_classes)
) -> None:
    """Add each answer's weight to its task and label."""
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            scores[t, label[e]] += weight[worker[e]]


def vote_agreement(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,) >= 0
    gold: Codes,  # (n_tasks,) the class that wins whatever the votes, or -1; may be empty
    scores: Out[Vector],  # scratch, zero before and after: (n_classes,)
    agreement: Out[Vector],  # (n_workers,)
) -> None:
    """Count each worker's answers that win the weighted vote. The first class wins a tie."""
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        top = 0.0
        for e in range(first, stop):
            scores[label[e]] += weight[worker[e]]
            top = max(top, scores[label[e]])
        best = scores.shape[0]
        for e in range(first, stop):
            behind = 1 if scores[label[e]] < top * (1.0 - 1e-12) else 0
            best = min(best, label[e] + behind * scores.shape[0])
        if gold.shape[0] and gold[t] >= 0:
            best = gold[t]
        for e in range(first, stop):
            scores[label[e]] = 0.0
            agreement[worker[e]] += 1 if label[e] == best else 0


def choose_classes(
    proba: Matrix,  # (n_tasks, n_classes)
    tolerance: float,
    best: Out[Codes],  # (n_tasks,)
    n_tied: Out[Codes],  # (n_tasks,)
) -> None:
    """The first class within `tolerance` of each row's maximum, and how many are."""
    width = proba.shape[1]
    for t in range(proba.shape[0]):
        top = proba[t, 0]
        for j in range(width):
            top = max(top, proba[t, j])
        chosen = width - 1
        count = 0
        for j in range(width):
            near = 1 if proba[t, j] >= top - tolerance else 0
            count += near
            chosen = min(chosen, j + (1 - near) * width)
        best[t] = chosen
        n_tied[t] = count


def largest_in_rows(proba: Matrix, place: Out[Codes], most: Out[Vector]) -> None:
    """Each row's maximum, and the first column that has it."""
    for t in range(proba.shape[0]):
        top = proba[t, 0]
        best = 0
        for j in range(1, proba.shape[1]):
            best += (j - best) * (1 if proba[t, j] > top else 0)
            top = max(top, proba[t, j])
        place[t] = best
        most[t] = top


def count_support(
    task_start: Offsets,  # (n_tasks + 1,)
    label: Codes,  # (n_answers,)
    chosen: Codes,  # (n_tasks,) a class
    votes: Out[Codes],  # scratch, zero before and after: (n_classes,); or empty
    support: Out[Codes],  # (n_tasks,)
) -> None:
    """The answers that give each task's chosen class. With `votes`, -1 where another class has more."""
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        own = 0
        for e in range(first, stop):
            own += 1 if label[e] == chosen[t] else 0
        if votes.shape[0] and 2 * own < stop - first:
            top = 0
            for e in range(first, stop):
                votes[label[e]] += 1
                top = max(top, votes[label[e]])
            for e in range(first, stop):
                votes[label[e]] = 0
            own = -1 if top > own else own
        support[t] = own


def pass_messages(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,) 0 or 1, which is A = -1 or 1
    gold: Codes,  # (n_tasks,) the class, or -1; may be empty
    trust: Vector,  # (n_workers,): the sum of each worker's old messages
    scale: float,
    message: Out[Vector],  # (n_answers,): A times what the task's other answers say
    new_trust: Out[Vector],  # (n_workers,): adds the new messages
    score: Out[Vector],  # (n_tasks,): the sum of A y
) -> float:
    """One round of Karger, Oh and Shah, with y = scale (trust - message) the worker's reliability
    on their other tasks. A gold task says its class. Returns the new messages' sum of squares."""
    energy = 0.0
    for t in range(task_start.shape[0] - 1):
        total = 0.0
        for e in range(task_start[t], task_start[t + 1]):
            message[e] = (2 * label[e] - 1) * scale * (trust[worker[e]] - message[e])
            total += message[e]
        score[t] = total
        known = gold[t] if gold.shape[0] else -1
        for e in range(task_start[t], task_start[t + 1]):
            says = total - message[e] if known < 0 else 2.0 * known - 1.0
            message[e] = (2 * label[e] - 1) * says
            new_trust[worker[e]] += message[e]
            energy += says * says
    return energy
