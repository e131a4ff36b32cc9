"""The experiments of the ML-JMF paper, on its four public sets."""

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import AFFECTIVE, arguments, plot, save, scores, sets_in

METHODS = ["majority", "plat", "awmv", "rakel-glad", "c-ds", "mljmf-paper", "mljmf"]
BOTH = ["mljmf-paper", "mljmf"]
COMPONENTS = {
    "whole": {},
    "no label correlation": {"alpha": 0},
    "no worker similarity": {"beta": 0},
    "cosine": {"similarity": "cosine"},
    "pearson": {"similarity": "pearson"},
    "ML-JMF(A)": {"raw_answers": True},
}


def main():
    args = arguments(__doc__)
    sets = {name: pair for name, pair in sets_in(args.data / "multi").items() if name in AFFECTIVE}
    out, seeds = args.out, range(args.runs)

    def mean(method, names=AFFECTIVE, spam=None, **params):
        """Over the sets, and over the seeds if the method or the spammers are random."""
        rows = [
            scores(
                spam(sets[n][0], seed) if spam else sets[n][0],
                sets[n][1],
                method,
                seed=seed,
                **params,
            )
            for n in names
            for seed in (seeds if spam or method == "mljmf-paper" else [0])
        ]
        return pd.DataFrame(rows).mean()

    def grid(rows, columns, axis, **fixed):
        """Top-k accuracy, with the arguments of `mean` from each row and each column."""
        table = {
            c: {r: mean(**fixed, **rows[r], **columns[c])["top_k_accuracy"] for r in rows}
            for c in columns
        }
        return pd.DataFrame(table).rename_axis(axis)

    def spammers(share, kind="constant"):
        """A share of None is the paper's 20 added workers."""
        return {
            "spam": lambda a, seed: cf.simulate.add_spammers(
                a, share or 20 / (20 + a.n_workers), kind, seed=seed
            )
        }

    def methods(names):
        return {name: {"method": name} for name in names}

    table = pd.DataFrame({(m, n): mean(m, [n]) for m in METHODS for n in AFFECTIVE}).T
    for metric in ("top_k_accuracy", "one_minus_rank_loss", "micro_f1", "seconds"):
        by_set = table[metric].unstack().reindex(METHODS)
        save(by_set.assign(mean=by_set.mean(axis=1)), out, f"mljmf_{metric}")
    save(grid(COMPONENTS, methods(BOTH), "variant"), out, "mljmf_components")

    curves = {}
    for kind in ("constant", "random"):
        shares = {0: {}} | {share: spammers(share, kind) for share in (0.1, 0.2, 0.3, 0.4)}
        curves[f"{kind} spammers"] = save(
            grid(shares, methods(METHODS), "share of workers"), out, f"mljmf_{kind}_spammers"
        )
    plot(curves, out, "mljmf_spammers", "top-k accuracy")

    lams = {lam: {"lam": lam} for lam in np.logspace(-5, 7, 13)}
    kinds = {f"20 {kind} spammers": spammers(None, kind) for kind in ("constant", "random")}
    alphas = {alpha: {"alpha": alpha} for alpha in np.logspace(-5, 5, 6)}
    betas = {f"beta {beta:g}": {"beta": beta} for beta in (1e-4, 1e-2, 1, 100)}
    panels = {
        "lambda": grid(lams, kinds, "lambda", method="mljmf-paper", names=AFFECTIVE[:2]),
        "alpha and beta": grid(alphas, betas, "alpha", method="mljmf-paper", names=AFFECTIVE[:2]),
        "rank": grid(
            {k: {"rank": k} for k in range(1, 11)}, methods(BOTH), "rank", names=AFFECTIVE[1::2]
        ),
    }
    for name, table in panels.items():
        save(table, out, f"mljmf_{name.split()[0]}")
    plot(panels, out, "mljmf_sensitivity", "top-k accuracy", log_x=["lambda", "alpha and beta"])

    answers = sets["apple_ekman"][0]
    spammed = spammers(None)["spam"](answers, 0)
    models = {f"mljmf-paper, lambda {lam:g}": cf.MLJMFPaper(lam=lam) for lam in (10, 1e4, 1e5)} | {
        "mljmf": cf.MLJMF()
    }
    weights = {
        name: model.fit(spammed).weights_[answers.n_workers :].sum()
        for name, model in models.items()
    }
    save(pd.Series(weights, name="the spammers' share of the weight"), out, "mljmf_weights")
    losses = {m: cf.aggregate(answers, m, max_iter=50, tol=0).estimator.objective_ for m in BOTH}
    curve = pd.DataFrame(
        {m: loss / loss[0] for m, loss in losses.items()}, pd.RangeIndex(1, 51, name="iteration")
    )
    save(curve.iloc[[0, 4, 9, 19, 49]], out, "mljmf_convergence")
    plot({"apple_ekman": curve}, out, "mljmf_convergence", "objective over its first value")


if __name__ == "__main__":
    main()
