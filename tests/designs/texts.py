"""Ordinary jobs of typing text, and the plain rules: the commonest answer, and a vote on each word."""

from collections import Counter, defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Levenshtein


class Habits(NamedTuple):
    """Chances for each word, and then for each answer."""

    swap: float = 0.05
    drop: float = 0.03
    add: float = 0.02
    join: float = 0.0  # with the word before
    style: float = 0.0  # other case or punctuation
    skips: float = 0.0  # leaves it blank
    stops: float = 0.0  # half way
    invents: float = 0.05  # words where there are none
    keeps: float = 0.0  # what was prefilled


USUAL, CAREFUL, SLOPPY = Habits(), Habits(0.005, 0.003, 0.002), Habits(0.15, 0.08, 0.05)
LAZY, EAGER, SPAMMER = Habits(drop=0.2, stops=0.5), Habits(add=0.25, invents=1), Habits(swap=1)
CLERK, COPIER = Habits(0.1, 0.01, 0, join=0.06, style=0.1), Habits(keeps=0.9)


class Design(NamedTuple):
    workers: tuple[Habits, ...] = (USUAL,) * 12
    per_task: int | tuple[int, ...] = 3  # or a choice of numbers
    n_tasks: int = 120
    words: tuple[int, int] = (5, 20)  # fewest and most
    exact: bool = False  # whether only a whole answer counts, with its case and punctuation
    empty: float = 0.0  # of tasks
    alike: float = 0.3  # of wrong words, which are the one that others mishear too
    teams: bool = False
    on_disagreement: bool = False  # a third answer only then
    grid: bool = False  # a blank row for each worker who never saw the task


PAIR, FIELD = Design((USUAL,) * 2, 2), Design((CLERK,) * 8, n_tasks=300, exact=True)
DESIGNS = {
    "three of twelve": Design(),
    "four of twelve": Design(per_task=4),
    "ten answers": Design(per_task=10, n_tasks=40),
    "one answer": Design(per_task=1),
    "one to five answers": Design(per_task=(1, 1, 2, 3, 5)),
    "two of twelve": Design((USUAL, SLOPPY) * 6, 2),
    "two annotators": PAIR,
    "two, one lazy": PAIR._replace(workers=(USUAL, LAZY)),
    "two, one skips": PAIR._replace(workers=(USUAL, Habits(skips=0.4))),
    "pilot by two": PAIR._replace(n_tasks=25),
    "pilot by three": Design((USUAL, USUAL, SLOPPY), n_tasks=15),
    "many passers-by": Design((USUAL, SLOPPY) * 100),
    "near perfect": Design((CAREFUL,) * 6),
    "sloppy": Design((SLOPPY,) * 12, 5),
    "one careful of three": Design((CAREFUL, SLOPPY, SLOPPY), alike=0),
    "one lazy of three": Design((USUAL, USUAL, LAZY)),
    "two lazy of four": Design((USUAL, USUAL, LAZY, LAZY), 4),
    "two lazy of five": Design((SLOPPY,) * 3 + (Habits(stops=1),) * 2, 5),
    "one eager of three": Design((USUAL, USUAL, EAGER)),
    "two eager of four": Design((USUAL, USUAL, EAGER, EAGER), 4),
    "spammers": Design((USUAL,) * 7 + (SPAMMER,) * 3, 5),
    "some skip": Design((Habits(skips=0.2),) * 8),
    "one idle": Design((USUAL, USUAL, Habits(skips=1)), empty=0.3),
    "some silence": Design(per_task=5, empty=0.1),
    "silence and skips": Design((Habits(skips=0.15),) * 8, empty=0.3),
    "mostly empty": Design(empty=0.85, n_tasks=200),
    "mostly empty, by two": PAIR._replace(empty=0.85, n_tasks=200),
    "mostly empty, one eager": Design((USUAL, USUAL, EAGER), empty=0.7),
    "mostly empty, two eager": Design((USUAL,) * 3 + (EAGER,) * 2, 5, empty=0.7),
    "mostly empty, prefilled": Design((USUAL,) * 3 + (COPIER,) * 2, 5, empty=0.7),
    "pilot with silence": Design((USUAL,) * 3, n_tasks=20, empty=0.3),
    "a grid of blanks": Design(grid=True),
    "a grid with one answer": Design((USUAL,) * 4, 1, grid=True),
    "a grid with one or two": Design((USUAL,) * 4, (1, 1, 1, 2), grid=True),
    "prefilled": Design((USUAL,) * 3 + (COPIER,) * 2, 5),
    "prefilled for all": Design((Habits(keeps=0.4),) * 6, 5),
    "prefilled, three of ten": Design((USUAL,) * 6 + (COPIER,) * 4),
    "prefilled, sloppy typists": Design((SLOPPY,) * 3 + (COPIER,) * 2, 5),
    "prefilled, three of seven": Design((SLOPPY,) * 4 + (COPIER,) * 3, 7, n_tasks=60, words=(3, 9)),
    "two good among spammers": Design((CAREFUL,) * 2 + (SPAMMER,) * 3, 5, words=(2, 6), alike=0),
    "separate teams": Design((CAREFUL,) * 3 + (SLOPPY,) * 3, teams=True),
    "third on disagreement": Design(on_disagreement=True, words=(3, 8)),
    "long transcripts": Design(n_tasks=8, words=(300, 500)),
    "codes": FIELD._replace(words=(1, 1)),
    "codes, by five": FIELD._replace(words=(1, 1), per_task=5),
    "names": FIELD._replace(words=(2, 3)),
    "names, by two": FIELD._replace(words=(2, 3), per_task=2),
    "names, by four": FIELD._replace(words=(2, 3), per_task=4),
    "names, prefilled": FIELD._replace(
        words=(2, 3), per_task=5, workers=(CLERK,) * 3 + (COPIER,) * 2
    ),
    "addresses": FIELD._replace(words=(4, 7)),
    "addresses, by two": FIELD._replace(words=(4, 7), per_task=2),
    "an optional field": FIELD._replace(words=(1, 2), empty=0.6),
}


class Job(NamedTuple):
    answers: pa.Table
    truth: dict


def job(design, seed):
    random, rows, truth = np.random.default_rng(seed), [], {}
    for t in range(design.n_tasks):
        n = random.integers(design.words[0], design.words[1] + 1) * (
            random.random() >= design.empty
        )
        true, pool = _words(n, random), np.arange(len(design.workers))
        if design.teams:
            pool = np.array_split(pool, 2)[t % 2]
        prefilled, said = _typed(design, SLOPPY._replace(invents=0.4), true, random), {}
        for w in random.permutation(pool)[: random.choice(np.ravel(design.per_task))]:
            if design.on_disagreement and len(said) == 2 and len(set(said.values())) == 1:
                break
            habits = design.workers[w]
            own = _typed(design, habits, true, random)
            said[w] = prefilled if random.random() < habits.keeps else own
        truth[f"t{t}"] = " ".join(true)
        rows += [(f"t{t}", f"w{w}", said.get(w, "")) for w in (pool if design.grid else said)]
    columns = map(list, zip(*rows, strict=True))
    return Job(pa.table(dict(zip(("task", "worker", "label"), columns, strict=True))), truth)


def _words(n, random):
    return [f"Wo{int(3000**x)}" for x in random.random(n)]


def _typed(design, habits, true, random):
    if not true:
        return " ".join(_words(random.integers(1, 4) * (random.random() < habits.invents), random))
    if random.random() < habits.skips:
        return ""
    text = ""
    for word in true[: (len(true) + 1) // 2] if random.random() < habits.stops else true:
        swap, alike, drop, add, join, style = random.random(6)
        typed = word
        if swap < habits.swap:
            typed = f"{word}s" if alike < design.alike else f"x{random.integers(10**4)}"
        if style < habits.style:
            typed = random.choice([typed.lower(), typed.upper(), f"{typed}.", f"({typed})"])
        text += "" if drop < habits.drop else typed if join < habits.join else f" {typed}"
        text += f" {_words(1, random)[0]}" if add < habits.add else ""
    return text.strip()


def by_task(answers, blanks=True):
    said = defaultdict(list)
    for row in answers.to_pylist():
        said[row["task"]] += [row["label"]] if blanks or row["label"] else []
    return {task: texts or [""] for task, texts in said.items()}


def commonest(texts):
    return Counter(texts).most_common(1)[0][0]


def word_vote(texts):
    """Each answer is lined up with the most central one, and votes on each word and each gap."""
    lists = [text.split() for text in texts]
    base = min(lists, key=lambda own: sum(Levenshtein.distance(own, other) for other in lists))
    places = [[] for _ in range(2 * len(base) + 1)]  # a gap, a word, a gap and so on
    for own in [base, *(own for own in lists if own is not base)]:
        said = [""] * len(places)
        for _, a, b, c, d in SequenceMatcher(None, base, own, autojunk=False).get_opcodes():
            n = min(b - a, d - c)
            said[2 * a + 1 : 2 * (a + n) : 2] = own[c : c + n]
            said[2 * b] += " ".join(own[c + n : d])
        for place, word in zip(places, said, strict=True):
            place.append(word)
    return " ".join(filter(None, map(commonest, places)))


def score(found, truth, exact=False):
    """The mean share of words that are right, or the share of whole texts."""
    pairs = [(found[task] or "", true) for task, true in truth.items()]
    if exact:
        return np.mean([a == b for a, b in pairs])
    return np.mean([Levenshtein.normalized_similarity(a.split(), b.split()) for a, b in pairs])


def plain_score(design, made):
    """That of the better rule. Blanks vote, but for those of a grid."""
    said = by_task(made.answers, blanks=not design.grid)
    return max(
        score({task: rule(texts) for task, texts in said.items()}, made.truth, design.exact)
        for rule in (commonest, word_vote)
    )
