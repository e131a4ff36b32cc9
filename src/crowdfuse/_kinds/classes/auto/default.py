"""The steps of `auto`: screening, the model for single labels or label sets, gold, and trusted workers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...._base.errors import counted
from ...._base.types import Array, Floats, Mask
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine, in_threads
from ...._core.estimator import Estimate, Measured, Settings
from ...._core.gold_sample import DOUBTFUL
from ..inference.crowds import gold_of, is_multi_label
from ..inference.families import Family, dominate, found_families, named_families
from ..inference.links import expit, logit, softmax
from ..inference.rows import FEW_CLASSES, Rewritten, Rows, Table, row_spans
from ..inference.screening import as_single_label, random_workers, screen, without
from ..inference.votes import (
    MOST_LONE,
    best_class,
    confidence_of,
    is_right,
    overruled_by,
    vote_counts,
    vote_shares,
)
from .single import keep_unanimous_labels, single_labels

if TYPE_CHECKING:
    from ..inference.history import Taught

COVERAGE = 0.9  # of the sets of plausible classes
_OTHER_CAMP = 0.02  # the weight of a vote, while its camp is not the one believed
_ACCURACY, _PAIRS = 0.95, 20  # the prior for trusted workers, worth so many pairs of answers
_SHARED = 0.5  # the correlation of their mistakes: any number of them is worth two at most


def fit_default(crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
    multi = is_multi_label(crowd)
    if crowd.n_classes == 1 and not multi:
        only = Estimate(crowd.each(vote_shares), np.ones(crowd.n_workers), least_error=0.0)
        return replace(only, description="auto: found only one class")
    trusted = settings.trusted
    if trusted is None or trusted[crowd.worker_sizes > 0].all():
        trusted = np.zeros(crowd.n_workers, bool)
    settings = settings._replace(trusted=trusted)
    taught = crowd.history and crowd.history.taught
    if taught and crowd.history.is_empty:
        crowd = replace(crowd, history=None)
    guided = crowd.changed(with_verdicts, trusted) if trusted.any() else crowd
    estimate, steps = _before_gold(guided, engine, settings)
    if guided.n_gold or taught or trusted.any():
        estimate, steps = _with_gold(crowd, guided, engine, settings, taught, estimate, steps)
    if (plain := estimate.details.pop("without_content", None)) is not None:
        from .side import n_changed

        if n := crowd.total(n_changed, estimate.posterior, plain):
            estimate.notes.append(
                f"the content changed {counted(n, 'label')}; --judged lists the answers in doubt"
            )
    estimate.description = f"auto: {'; '.join(steps)}"
    return estimate


def _with_gold(
    crowd: AnyCrowd,
    guided: AnyCrowd,
    engine: Engine,
    settings: Settings,
    taught: Taught | None,
    estimate: Estimate,
    steps: list[str],
) -> tuple[Estimate, list[str]]:
    """`_before_gold`, corrected. `guided` also has the trusted workers' verdicts as gold."""
    from .gold import as_taught, corrected
    from .picking import TELLING, picked

    multi, trusted = is_multi_label(crowd), settings.trusted
    assert trusted is not None
    if not settings.drawn_gold and crowd.n_gold:
        estimate.picked = picked(crowd, estimate.posterior, estimate.least_error or 0)
        screening = estimate.details.get("screening")
        if screening and screening.saw_gold and (why := estimate.picked):
            unguided = crowd.changed(Crowd.without_gold).changed(with_verdicts, trusted)
            estimate, steps = _before_gold(unguided, engine, settings)
            estimate.picked = why

    if "without_content" in estimate.details:
        from .side import judged_by_gold

        plain = estimate.details["without_content"]
        estimate.posterior, doubt = judged_by_gold(
            guided, estimate.posterior, plain, bool(estimate.picked)
        )
        steps += ["found that the content misleads"] if doubt else []

    posterior = uncorrected = estimate.posterior
    others, why = without(guided, trusted), estimate.picked
    if guided.n_gold != crowd.n_gold:
        why = picked(others, posterior)
    elif why not in ("", DOUBTFUL) and crowd.n_gold > TELLING:  # the doubtful may be corrections
        why = picked(crowd, posterior, estimate.least_error or 0, TELLING)
    is_random = bool(crowd.n_gold) and not why and not trusted.any()
    has_lesson = bool(taught)
    if taught:
        if n_earlier := int(np.count_nonzero(~(taught.again & is_random))):
            steps.append(f"used {counted(n_earlier, 'gold task')} of earlier batches")
        if crowd.history and not multi:
            taught = _judged_anew(taught, engine, settings)
        if not is_random:
            posterior, taught = as_taught(others, posterior, taught), None
    if guided.n_gold:
        posterior, record, lesson = corrected(others, posterior, bool(why), taught)
        if is_random:
            if not estimate.picked:
                estimate.details["gold_record"] = record
            if lesson:
                estimate.details["lesson"], has_lesson = lesson, True
    # A history of corrected results would be corrected again in the next batch, and so on for ever.
    if has_lesson and not multi:
        estimate.details["uncorrected"] = uncorrected
    if trusted.any():
        posterior = _with_trusted(crowd, posterior, trusted)
        steps.append(f"believed {counted(int(trusted.sum()), 'trusted worker')}")
        estimate.skill = np.where(trusted, estimate.skill.max(), estimate.skill)
        if estimate.least_error:
            estimate.least_error = 0.0
    estimate.posterior = posterior
    if crowd.n_gold and not estimate.picked:
        steps.append(f"corrected and calibrated on {counted(crowd.n_gold, 'gold task')}")
        _measure(crowd, estimate)
    return estimate, steps


def _before_gold(crowd: AnyCrowd, engine: Engine, settings: Settings) -> tuple[Estimate, list[str]]:
    """What the workers who are not trusted say, and the steps in words. Only screening sees the gold."""
    multi, trusted = is_multi_label(crowd), settings.trusted
    assert trusted is not None
    kept = others = without(crowd, trusted)
    details: dict[str, object] = {"settings": settings}
    aside, families, found = dict[str, Mask](), list[Family](), list[Family]()
    if not crowd.unnamed:
        details["screening"] = screening = screen(plain := as_single_label(crowd), engine)
        aside = {"constant": screening.constant & ~trusted, "copying": screening.copying & ~trusted}
        kept = without(others, aside["constant"] | aside["copying"])
        # The models of label sets and of scales give random workers no weight by themselves.
        if not multi and not settings.ordered:
            aside["random"] = random_workers(_blind(kept), engine) & ~trusted
            kept = without(kept, aside["random"])
        families = screening.copies
        if settings.groups:
            named = named_families(plain, engine, list(settings.groups.values()))
            families = [*families, *named]
        known = [trusted, *aside.values(), *(family.members for family in families)]
        details["found"] = found = found_families(plain, engine, np.any(known, axis=0))
        del plain
    weight = np.ones(crowd.n_workers)
    for family in families:
        weight[family.members] = np.minimum(weight[family.members], family.weight)

    model, kept = label_sets if multi else single_labels, _blind(kept)
    estimate, steps = model(kept, engine, weight, settings)
    if dominate(found, crowd.worker_sizes):
        camp = found[0].members
        share = (crowd.worker_sizes @ camp / crowd.n_answers + 0.5) / 2
        sides = (np.where(own, weight, _OTHER_CAMP * weight) for own in (camp, ~camp))
        posteriors = [model(kept, engine, own, settings)[0].posterior for own in sides]
        estimate.posterior = kept.each(_mixture, *posteriors, share)
        steps.append("heard two camps of workers apart")

    def unanimous_kept(posterior: PerTask, free: Mask) -> PerTask:
        if multi:
            return others.each(_keep_unanimous_ticks, posterior, free)
        return posterior if free.any() else others.each(keep_unanimous_labels, posterior)

    # Content that passed its test may overturn a unanimous task.
    free = np.zeros(0, bool)
    if opinion := estimate.details.get("opinion"):
        details["without_content"] = unanimous_kept(estimate.details["without_content"], free)
        free = opinion.helped
    estimate.posterior = unanimous_kept(estimate.posterior, free)
    estimate.set_aside = np.any([np.zeros(crowd.n_workers, bool), *aside.values()], axis=0)
    at_chance = np.minimum(estimate.skill, 0 if multi else 1 / crowd.n_classes)
    estimate.skill = np.where(estimate.set_aside, at_chance, estimate.skill)
    estimate.details |= details | {"aside": aside}
    screened = [*_set_aside_steps(aside), *_family_steps(families, list(settings.groups))]
    return estimate, [*screened, *steps]


def _judged_anew(taught: Taught, engine: Engine, settings: Settings) -> Taught:
    """A history mends some of the crowd's leaning by itself, so the gold must correct what is left."""
    blind = taught.gold.without_gold()
    proba = single_labels(blind, engine, np.ones(blind.n_workers), settings)[0].posterior
    return taught._replace(proba=keep_unanimous_labels(blind, proba))


def _blind(crowd: AnyCrowd) -> AnyCrowd:
    return crowd.changed(Crowd.without_gold) if crowd.n_gold else crowd


def _mixture(crowd: Crowd, first: Table, second: Table, share: float) -> Table:
    if isinstance(first, Rows):
        return Rewritten(_mixture, crowd, first, second, share)
    return share * first + (1 - share) * second


def _measure(crowd: AnyCrowd, estimate: Estimate) -> None:
    """Add what random gold shows: the accuracy, and how likely a class must be to be plausible."""
    pieces = crowd.total(_on_gold, estimate.posterior)
    right, chances = map(np.concatenate, pieces[:2])
    estimate.loo_posterior = pieces[2][0] if len(pieces[2]) == 1 else np.concatenate(pieces[2])
    confidence = confidence_of(estimate.loo_posterior, is_multi_label(crowd))
    estimate.measured = Measured(right, confidence)
    if len(chances) and (rank := int((1 - COVERAGE) * (len(right) + 1) + 1e-9)):
        estimate.details["plausible"] = float(np.sort(chances)[rank - 1])
        estimate.notes.append(
            f"the column label_set holds the true class of at least {COVERAGE:.0%} of the tasks on average"
        )


def _on_gold(crowd: Crowd, posterior: Floats) -> tuple[list[Mask], list[Floats], list[Floats]]:
    """For each gold task: whether its label is right, the probability of its true class, and its row."""
    proba, truth = posterior[crowd.has_gold], gold_of(crowd)[crowd.has_gold]
    chances = np.empty(0) if is_multi_label(crowd) else proba[np.arange(len(truth)), truth]
    return [is_right(proba, truth)], [chances], [proba]


def _set_aside_steps(aside: dict[str, Mask]) -> list[str]:
    kinds = ", ".join(f"{own.sum():,} {kind}" for kind, own in aside.items() if own.any())
    n = int(np.any(list(aside.values()), axis=0).sum())
    return [f"set aside {counted(n, 'worker')} ({kinds})"] if n else []


def _family_steps(families: list[Family], names: list[str]) -> list[str]:
    """The named families come last."""
    copies, named = families[: len(families) - len(names)], families[len(families) - len(names) :]
    steps = [
        f"counted the {family.members.sum():,} workers of {name!r} as {family.worth:.1f}"
        for name, family in zip(names, named, strict=True)
    ]
    if copies:
        n = sum(int(family.members.sum()) for family in copies)
        steps.insert(0, f"counted {n:,} workers who give the same answers as {len(copies):,}")
    return steps


# `auto` on multi-label answers, before gold.


def label_sets(
    crowd: AnyCrowd, engine: Engine, votes: Floats, _: Settings
) -> tuple[Estimate, list[str]]:
    """The estimate, and the steps that were taken in words. `votes` is what each worker counts for."""
    from ..multi.cut import label_logits
    from ..multi.skill import steady_weights, worker_weights

    if crowd.unnamed:
        estimate, weight = Estimate(None, votes), votes
        logit, ticks = label_logits(crowd.changed(Crowd.as_one_worker), engine, votes, weight)
        steps = ["ranked labels by their votes"]
    else:
        estimate = worker_weights(crowd, engine)
        weight = steady_weights(crowd, estimate.skill) * votes
        logit, ticks = label_logits(crowd, engine, votes, weight)
        estimate.details["ticks"] = ticks.sums
        steps = ["ranked labels by the workers' skill and tick rates"]
    if ticks.partners:
        steps.append("used that labels go together")
    if crowd.side is not None and crowd.side.has_tasks:
        from .side import with_label_priors

        plain, (logit, opinion) = logit, with_label_priors(crowd, logit)
        if n_helped := opinion.helped.sum() if opinion else 0:
            estimate.details |= {
                "opinion": opinion,
                "without_content": crowd.each(_probabilities, plain),
            }
        steps.append(f"the tasks' content helped on {n_helped:,} of {crowd.n_classes:,} labels")
    estimate.posterior = crowd.each(_probabilities, logit)
    estimate.worker_columns["weight"] = weight / weight.sum()
    return estimate, steps


def _keep_unanimous_ticks(crowd: Crowd, posterior: Floats, free: Mask) -> Floats:
    """In place. A label that all ticked is kept, and one that nobody ticked is not.

    A lone answer's tick, which nothing checks, is never near certain. On the `free` labels the content
    checks it, and it may be overturned.
    """
    in_threads(_keep_ticks, crowd.runs(), posterior, free)
    return posterior


def _keep_ticks(run: Crowd, posterior: Floats, free: Mask) -> None:
    ticks, rows, lone = (
        vote_counts(run),
        posterior[run.task_span],
        np.flatnonzero(run.task_sizes == 1),
    )
    checked = np.ix_(lone, np.flatnonzero(free))
    as_it_was, rows[lone] = rows[checked], np.minimum(rows[lone], MOST_LONE)
    rows[(ticks == run.task_sizes[:, None].astype(float)) & (rows < 0.505)] = 0.505
    rows[(ticks == 0) & (rows > 0.495)] = 0.495
    rows[checked] = as_it_was


def _probabilities(_: Crowd, logit: Floats) -> Floats:
    return expit(logit)


# Workers whom the user believes. Their verdicts teach as gold does, and stand on their own tasks.


def with_verdicts(crowd: Crowd, trusted: Mask) -> Crowd:
    """With the trusted workers' verdict as gold where they have one, and others answered too."""
    gold = [_verdicts(run, trusted) for run in _runs(crowd)]
    return replace(crowd, gold=np.concatenate(gold))


def _runs(crowd: Crowd) -> list[Crowd]:
    """Whose tables of votes are small."""
    if crowd.n_classes <= FEW_CLASSES:
        return [crowd]
    return [crowd.tasks_in(span) for span in row_spans(crowd.n_tasks, crowd.n_classes)] or [crowd]


def _verdicts(crowd: Crowd, trusted: Mask) -> Array:
    votes, n = _votes(crowd, trusted)
    if is_multi_label(crowd):
        verdict, clear = 2 * votes > n, (2 * votes != n).all(axis=1)
    else:
        verdict, tied = best_class(votes)
        clear = ~tied
    new = clear & (n[:, 0] > 0) & (n[:, 0] < crowd.task_sizes) & ~crowd.has_gold
    gold = gold_of(crowd)
    gold[new] = verdict[new]
    return gold


def _with_trusted(crowd: AnyCrowd, posterior: PerTask, trusted: Mask) -> PerTask:
    """`posterior` is the other workers'. It can settle a tie or cast doubt, but not overturn."""
    k = 2 if is_multi_label(crowd) else crowd.n_classes
    agreed, pairs = crowd.total(_agreement, trusted)
    usual = _ACCURACY**2 + (1 - _ACCURACY) ** 2 / (k - 1)
    agreement = (agreed + _PAIRS * usual) / (pairs + _PAIRS)
    # agreement = a^2 + (1 - a)^2 / (k - 1)
    accuracy = np.clip((1 + np.sqrt((k - 1) * max(k * agreement - 1, 0))) / k, 0.6, 0.995)
    return crowd.each(_combined, posterior, trusted, float(logit(accuracy) + np.log(k - 1)))


def _votes(crowd: Crowd, trusted: Mask) -> tuple[Floats, Floats]:
    return vote_counts(crowd, trusted * 1.0), crowd.by_task(trusted[crowd.worker])[:, None]


def _agreement(crowd: Crowd, trusted: Mask) -> Floats:
    """Pairs of trusted answers that agree, and all of them. For sets, on each label that any ticked."""
    return np.sum([_run_agreement(run, trusted) for run in _runs(crowd)], axis=0)


def _run_agreement(crowd: Crowd, trusted: Mask) -> Floats:
    votes, n = _votes(crowd, trusted)
    agreed, pairs = votes * (votes - 1), n * (n - 1)
    if is_multi_label(crowd):
        agreed, pairs = (agreed + (n - votes) * (n - votes - 1))[votes > 0], pairs * (votes > 0)
    return np.array([agreed.sum(), pairs.sum()]) / 2


def _combined(crowd: Crowd, posterior: Table, trusted: Mask, worth: float) -> Table:
    if isinstance(posterior, Rows):
        only = crowd.by_task(trusted[crowd.worker]) > 0
        return Rewritten(_combined, crowd, posterior, trusted, worth, only=only)
    votes, n = _votes(crowd, trusted)
    own = np.flatnonzero(n)
    votes, n, alone = votes[own], n[own], n[own] == crowd.task_sizes[own, None]
    worth_each = worth / (1 + _SHARED * (n - 1))
    if is_multi_label(crowd):
        lead = 2 * votes - n
        odds = np.where(alone, 0, logit(posterior[own])) + worth_each * lead
        posterior[own] = expit(np.where(odds * lead < 0, 0.02 * np.sign(lead), odds))
    else:
        others = np.where(alone, 0, np.log(posterior[own] + 1e-9))
        posterior[own] = overruled_by(
            softmax(others + worth_each * votes), votes == votes.max(axis=1)[:, None]
        )
    return posterior
