"""Ordinary jobs of marking spans, and the plain rule: keep each span that at least half marked."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa


class Habits(NamedTuple):
    miss: float = 0.1  # of true spans
    edge: float = 0.05  # of marked spans, with an edge moved
    swap: float = 0.04  # of marked spans, with a label at random
    stray: float = 0.1  # false spans in a text
    keeps: float = 0.0  # of texts, left as they were prefilled


USUAL, CAREFUL = Habits(), Habits(0.01, 0.01, 0.01, 0.01)
SLOPPY, MISSES = Habits(0.25, 0.15, 0.15, 0.5), Habits(0.15, 0, 0, 0.02)
LAZY, IDLE, EAGER = Habits(miss=0.6), Habits(1, 0, 0, 0), Habits(0.03, stray=2)
SPAMMER, COPIER = Habits(1, 0, 0, 2.5), Habits(keeps=0.9)


class Design(NamedTuple):
    workers: tuple[Habits, ...] = (USUAL,) * 12
    per_task: int | tuple[int, ...] = 3  # or a choice of numbers
    n_tasks: int = 120
    shares: tuple[float, ...] = (0.4, 0.3, 0.2, 0.1)  # of the labels
    density: float = 0.5  # of the slots, in a text that is not empty
    empty: float = 0.0  # of texts
    longest: int = 3  # words of a span
    names: int = 200  # words that each label has of its own; with 0, words say nothing
    with_text: bool = True
    teams: bool = False  # each half of the workers has its own texts and labels
    on_disagreement: bool = False  # a third answer only then
    nested: float = 0.0  # of longer spans, with another inside
    hard: float = 0.0  # of spans, which everyone misses half of the time
    decoys: float = 0.0  # of empty slots, which everyone marks a quarter of the time


PAIR = Design((USUAL,) * 2, 2)
DESIGNS = {
    "three of twelve": Design(),
    "four of twelve": Design(per_task=4),
    "ten answers": Design(per_task=10, n_tasks=50),
    "one answer": Design(per_task=1),
    "one to five answers": Design(per_task=(1, 1, 2, 3, 5)),
    "two of twelve": Design(per_task=2),
    "two annotators": PAIR,
    "two who only miss": PAIR._replace(workers=(MISSES,) * 2),
    "two without texts": PAIR._replace(with_text=False),
    "two on plain words": PAIR._replace(names=0),
    "two sloppy": PAIR._replace(workers=(SLOPPY,) * 2),
    "two, one lazy": PAIR._replace(workers=(USUAL, LAZY)),
    "two, one eager": PAIR._replace(workers=(USUAL, EAGER)),
    "two, one idle": PAIR._replace(workers=(USUAL, IDLE)),
    "pilot by two": PAIR._replace(n_tasks=25),
    "pilot by two who only miss": PAIR._replace(n_tasks=25, workers=(MISSES,) * 2, names=0),
    "pilot by three": Design((USUAL,) * 3, n_tasks=15),
    "pilot by four": Design((SLOPPY,) * 4, 4, n_tasks=20, names=0),
    "many passers-by": Design((USUAL, SLOPPY) * 100),
    "near perfect": Design((CAREFUL,) * 6),
    "near perfect pair": PAIR._replace(workers=(CAREFUL,) * 2),
    "sloppy": Design((SLOPPY,) * 12, 5),
    "sloppy three": Design((SLOPPY,) * 3, names=0),
    "one lazy of three": Design((USUAL, USUAL, LAZY)),
    "two lazy of four": Design((USUAL, USUAL, LAZY, LAZY), 4),
    "one idle": Design((USUAL,) * 5 + (IDLE,)),
    "one eager of three": Design((USUAL, USUAL, EAGER)),
    "all eager": Design((EAGER,) * 6, names=0),
    "spammers": Design((USUAL,) * 7 + (SPAMMER,) * 3, 5),
    "mostly empty": Design(n_tasks=250, empty=0.9),
    "mostly empty, by two": PAIR._replace(n_tasks=250, empty=0.9, workers=(MISSES,) * 2),
    "mostly empty, one eager": Design((USUAL, USUAL, EAGER), n_tasks=250, empty=0.9, names=0),
    "mostly empty, no texts": Design(n_tasks=250, empty=0.9, with_text=False),
    "rare classes": Design(shares=(0.94, 0.02, 0.02, 0.01, 0.01)),
    "twenty classes": Design(shares=(0.05,) * 20, n_tasks=60, names=0),
    "twenty classes, by two": PAIR._replace(shares=(0.05,) * 20, n_tasks=60),
    "one class": Design(shares=(1,)),
    "few names": Design(names=5),
    "dense": Design(density=1, n_tasks=60),
    "prefilled": Design((USUAL,) * 3 + (COPIER,) * 2, 5),
    "prefilled for all": Design((Habits(keeps=0.4),) * 6),
    "prefilled, three of ten": Design((USUAL,) * 6 + (COPIER,) * 4),
    "separate teams": Design((USUAL,) * 3 + (SLOPPY,) * 3, teams=True),
    "third on disagreement": Design(on_disagreement=True),
    "third of three on disagreement": Design((USUAL, USUAL, CAREFUL), on_disagreement=True),
    "long spans": Design((Habits(edge=0.3),) * 8, 5, n_tasks=60, longest=12, names=0),
    "long spans, by three": Design((Habits(edge=0.3),) * 3, n_tasks=60, longest=12, names=0),
    "long spans, by two": PAIR._replace(n_tasks=60, longest=12, names=0),
    "nested": Design(nested=0.4),
    "nested, by two": PAIR._replace(nested=0.4, n_tasks=60),
    "hard spans": Design(hard=0.3),
    "decoys": Design(decoys=0.5, per_task=5),
    "decoys, by three": Design(decoys=0.5, names=0),
}
_SLOTS = 5


class Job(NamedTuple):
    answers: pa.Table
    texts: dict | None
    truth: dict  # a set of (start, end, label) for each task


def job(design, seed):
    random, rows, texts, truth = np.random.default_rng(seed), [], {}, {}
    for t in range(design.n_tasks):
        task, pool, shares = f"t{t}", np.arange(len(design.workers)), np.array(design.shares)
        if design.teams:
            pool, shares = np.array_split(pool, 2)[t % 2], shares[:: 1 - 2 * (t % 2)] ** 3
        words, true, chance = _text(design, shares / shares.sum(), random)
        at = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
        prefilled = _marked(design, SLOPPY, chance, len(words), random)
        seats = random.permutation(pool)[: random.choice(np.ravel(design.per_task))]
        said = {}
        for w in sorted(seats) if len(pool) == 3 else seats:
            if design.on_disagreement and len(said) == 2 and len(set(said.values())) == 1:
                break
            habits = design.workers[w]
            own = _marked(design, habits, chance, len(words), random)
            said[w] = prefilled if random.random() < habits.keeps else own
        texts[task] = " ".join(words)
        truth[task] = {(at[a], at[b] - 1, f"c{c}") for a, b, c in true}
        for w, own in said.items():
            spans = [(at[a], at[b] - 1, f"c{c}") for a, b, c in sorted(own)]
            rows += [(task, f"w{w}", *span) for span in spans or [(None,) * 3]]
    columns = ("task", "worker", "start", "end", "label")
    answers = pa.table(dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True)))
    return Job(answers, texts if design.with_text else None, truth)


def _text(design, shares, random):
    """(its words, its true spans by word, the chance that each span or decoy is noticed)"""
    width, true, chance = design.longest + 2, set(), {}
    words = [f"w{int(400**x)}" for x in random.random(_SLOTS * width)]
    density = design.density * (random.random() >= design.empty)
    for slot in range(_SLOTS):
        first, label = slot * width + int(random.integers(2)), random.choice(len(shares), p=shares)
        stop = first + int(random.integers(1 + design.longest // 4, design.longest + 1))
        if random.random() < density:
            true.add(span := (first, stop, label))
            chance[span] = 0.5 if random.random() < design.hard else 1
            if design.names:
                codes = random.integers(design.names, size=stop - first)
                words[first:stop] = [f"N{label}x{code}" for code in codes]
            if stop - first > 1 and random.random() < design.nested:
                true.add(inner := (stop - 1, stop, random.integers(len(shares))))
                chance[inner] = 1
        elif random.random() < design.decoys:
            chance[first, stop, label] = 0.25
    return words, true, chance


def _marked(design, habits, chance, n_words, random):
    own, reach = set(), 1 + design.longest // 4
    for (first, stop, label), noticed in chance.items():
        if random.random() >= noticed * (1 - habits.miss):
            continue
        if random.random() < habits.edge:
            step = int(random.integers(1, reach + 1) * random.choice([-1, 1]))
            if random.random() < 0.5:
                first = min(max(first + step, 0), stop - 1)
            else:
                stop = max(min(stop + step, n_words), first + 1)
        if random.random() < habits.swap:
            label = random.integers(len(design.shares))
        own.add((first, stop, label))
    for _ in range(random.poisson(habits.stray)):
        first = int(random.integers(n_words - 1))
        stop = first + int(random.integers(1, 3))
        if not any(a < stop and first < b for a, b, _ in own):
            own.add((first, stop, random.integers(len(design.shares))))
    return frozenset(own)


def plain(answers, share=0.5):
    workers, votes = defaultdict(set), defaultdict(Counter)
    for row in answers.to_pylist():
        workers[row["task"]].add(row["worker"])
        if row["start"] is not None:
            votes[row["task"]][row["start"], row["end"], row["label"]] += 1
    return {
        task: {span for span, n in votes[task].items() if n >= share * len(own)}
        for task, own in workers.items()
    }


def f1(found, truth):
    both = sum(len(found[task] & true) for task, true in truth.items())
    return 2 * both / sum(len(found[task]) + len(true) for task, true in truth.items())
