"""Jobs whose tasks have text, which may tell the class, say nothing or mislead."""

from functools import partial

import numpy as np

from tests.designs.labels import _said, crowd


def worded(random, topic, telling=0.5, length=8):
    """Texts in which each word is one of its topic's 20 with the chance `telling`."""
    own = random.random((len(topic), length)) < telling
    words = np.where(
        own,
        200 + 20 * topic[:, None] + random.integers(20, size=own.shape),
        random.integers(200, size=own.shape),
    )
    vocabulary = [
        "".join(row) for row in random.choice(list("abcdefghilmnoprstu"), (words.max() + 1, 6))
    ]
    return [" ".join(vocabulary[word] for word in row) for row in words]


def telling(random, each=1, k=3, share=0.5, n=900, **options):
    job = crowd(random, n, each=each, k=k, **options)
    return job, worded(random, job.truth, share)


def right_only_so_often(random, each, chance=0.7, k=2, **options):
    """The words follow a class that is often not the true one, and the workers see through that."""
    job = crowd(random, 900, each=each, k=k, **options)
    return job, worded(random, _said(random, job.truth, chance, k))


def fooling_the_workers(random, each):
    """Where the words mislead, half of the answers follow them."""
    job = crowd(random, 900, each=each, skill=(0.9, 0.97))
    seeming = _said(random, job.truth, 0.75, 2)
    fooled = random.random(len(job.task)) < 0.5
    return job._replace(label=np.where(fooled, seeming[job.task], job.label)), worded(
        random, seeming
    )


def naming_the_team(random, each):
    """The words tell which batch a task is from, and one batch's workers lean to a class."""
    job = crowd(random, 900, 10, each)
    batch = np.arange(900) % 2
    leaning = (batch[job.task] == 1) & (random.random(len(job.task)) < 0.3)
    return job._replace(
        worker=job.worker + 10 * batch[job.task], label=job.label * ~leaning
    ), worded(random, batch)


def repeated(random, each):
    """Thirty templates, each with its own share of the classes."""
    template = random.integers(30, size=900)
    job = crowd(random, 900, each=each, skill=(0.85, 0.97))
    truth = (random.random(900) < random.beta(2, 2, 30)[template]).astype(int)
    label = np.where(job.label == job.truth[job.task], truth[job.task], 1 - truth[job.task])
    return job._replace(label=label, truth=truth), np.array(worded(random, np.arange(30)))[
        template
    ].tolist()


def blind_to_a_class(random, each):
    """A rare class has the words of a common one."""
    job = crowd(random, 900, each=each, k=3, shares=(0.45, 0.45, 0.1), skill=(0.9, 0.98))
    return job, worded(random, job.truth % 2)


MISLEADING = {
    "often wrong": right_only_so_often,
    "often wrong, with experts": partial(right_only_so_often, chance=0.8, skill=(0.96, 1)),
    "seldom wrong, with experts": partial(right_only_so_often, chance=0.9, k=4, skill=(0.96, 1)),
    "fooling the workers": fooling_the_workers,
    "naming the team": naming_the_team,
    "repeated": repeated,
    "blind to a class": blind_to_a_class,
}


def embedded(random, each, apart=2.0, k=2, width=16, **options):
    """Vectors around each class's own centre."""
    job = crowd(random, 900, each=each, k=k, **options)
    return job, random.normal(size=(900, width)) + apart / np.sqrt(2) * np.eye(width)[job.truth]


# Content that is right less often than the workers, and is the surer the more often it is right.
WEAK = {
    "a few telling words": partial(telling, share=0.15, skill=(0.96, 1)),
    "close vectors": partial(embedded, skill=(0.96, 1)),
    "close vectors, and poor workers": partial(embedded, apart=1.0, skill=(0.6, 0.8)),
    "vectors of five classes": partial(embedded, apart=3.0, k=5, skill=(0.93, 1)),
}
