"""Mean accuracy of `crowdfuse.compat` and crowd-kit, for the methods that cannot match exactly.

python -m bench.beside_crowd_kit DATA MOST_ANSWERS [METHOD...]

crowd-kit's GLAD and MMSR take many minutes on the larger sets, which MOST_ANSWERS leaves out.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit import aggregation as theirs

from bench.papers.common import folders_in
from crowdfuse.compat import aggregation as ours

# crowd-kit's MACE repeats one start, so a single restart gives its default result.
PEER_PARAMS = {"GLAD": {}, "KOS": {}, "MACE": {"n_restarts": 1}, "MMSR": {"n_iter": 30}}


def accuracy(model, answers, truth):
    try:
        return (model.fit_predict(answers).reindex(truth.index) == truth).mean()
    except (ValueError, LookupError):  # KOS on more than two classes, or a fault of the peer's
        return np.nan


def main(data, most_answers, *names):
    warnings.simplefilter("ignore")
    sets = [
        (
            pd.read_csv(p / "answers.csv", dtype=str),
            pd.read_csv(p / "truth.csv", dtype=str).set_index("task")["label"],
        )
        for p in folders_in(Path(data, "single"))
    ]
    sets = [pair for pair in sets if len(pair[0]) <= int(most_answers)]
    for name in names or PEER_PARAMS:
        models = getattr(ours, name)(), getattr(theirs, name)(**PEER_PARAMS[name])
        scores = pd.DataFrame(
            [[accuracy(model, *pair) for model in models] for pair in sets]
        ).dropna()
        print(
            f"{name}, {len(scores)} sets: ours {scores[0].mean():.4f}, crowd-kit {scores[1].mean():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
