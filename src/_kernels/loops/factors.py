"""The sweeps of joint matrix factorisation. Rows are answers, grouped by task."""

from math import sqrt

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def multiplicative_update(
    linear: Vector,  # (n,) of either sign
    above: Vector,  # (n,) >= 0
    below: Vector,  # (n,) >= 0
    factor: Out[Vector],  # (n,) >= 0
) -> None:
    """factor *= sqrt((linear+ + above) / (linear- + below)): Eq. 11 and 15 of ML-JMF."""
    for i in lanes(factor.shape[0]):
        # The 1e-100s leave an entry with no gradient alone, and keep a dying one from going subnormal.
        plus = max(linear[i], 0.0)
        ratio = (plus + above[i] + 1e-100) / (plus - linear[i] + below[i] + 1e-100)
        factor[i] = max(factor[i] * sqrt(ratio), 1e-100)


def sweep_answers(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n,)
    vote_start: Offsets,  # (n + 1,): the sparse part X of the answers A = base + X
    label: Codes,
    value: Vector,
    pair_start: Offsets,  # (n_tasks + 1,) offsets into affinity
    affinity: Vector,  # per task a square, positive but for its diagonal; or none, for all equal
    weight: Vector,  # (n_workers,) > 0
    scale: Vector,  # (k,)
    table: Matrix,  # (c + 1, k): B', and then base times its column sums
    gram_plus: Matrix,  # (k, k): (B B')+
    gram_minus: Matrix,  # (k, k): (B B')-, or no rows if that is zero
    beta: float,
    linear: Out[Matrix],  # scratch: (largest task, k)
    above: Out[Matrix],  # scratch: (largest task, k)
    below: Out[Matrix],  # scratch: (largest task, k)
    own: Out[Vector],  # scratch: (largest task,)
    total: Out[Matrix],  # scratch: (2, k)
    u: Out[Matrix],  # (n, k)
    by_worker: Out[Matrix],  # (n_workers, k + 2): adds y, a.z and z.z
    xtu: Out[Matrix],  # (c + 1, k): adds the weighted X'U, and then the weighted sum of U's rows
    utu: Out[Matrix],  # (k, k): adds the weighted U'U
    k: Width,
) -> None:
    """One pass of `mljmf` over U, a task at a time so that its rows stay in the cache.

    1. u *= scale.
    2. Each answer a faces z = y B, where y is the weighted mean of the other answers' u.
    3. u *= sqrt(((a B')+ + u (B B')- + beta v) / ((a B')- + u (B B')+ + beta u)), where v is like y
       but also weighted by affinity.
    4. The new u go into the sums.

    An answer that is alone on its task has no step 2 and no beta terms.
    """
    c = table.shape[0] - 1
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        size = task_start[t + 1] - first
        mass = 0.0
        for i in range(size):
            own[i] = weight[worker[first + i]]
            mass += own[i]
            for j in lanes(k):
                u[first + i, j] *= scale[j]
        for i in range(size):
            for j in lanes(k):
                plus = 0.0
                minus = 0.0
                for inner in range(k):
                    plus += u[first + i, inner] * gram_plus[inner, j]
                for inner in range(gram_minus.shape[0]):
                    minus += u[first + i, inner] * gram_minus[inner, j]
                below[i, j] = plus
                above[i, j] = minus
                product = table[c, j]
                for entry in range(vote_start[first + i], vote_start[first + i + 1]):
                    product += value[entry] * table[label[entry], j]
                linear[i, j] = product
        for j in lanes(k):
            mean = 0.0
            mean_gram = 0.0
            for i in range(size):
                mean += own[i] * u[first + i, j]
                mean_gram += own[i] * (below[i, j] - above[i, j])
            total[0, j] = mean
            total[1, j] = mean_gram

        for i in range(size if size > 1 else 0):
            e = first + i
            w = worker[e]
            others = 1.0 / (mass - own[i])
            agreement = 0.0
            energy = 0.0
            for j in lanes(k):
                y = others * (total[0, j] - own[i] * u[e, j])
                by_worker[w, j] += y
                agreement += y * linear[i, j]
                energy += y * (total[1, j] - own[i] * (below[i, j] - above[i, j]))
                below[i, j] += beta * u[e, j]
                if pair_start[t] == pair_start[t + 1]:
                    above[i, j] += beta * max(y, 0.0)
                else:
                    near = 0.0
                    v = 0.0
                    for other in range(size):
                        share = affinity[pair_start[t] + i * size + other] * own[other]
                        near += share
                        v += share * u[first + other, j]
                    above[i, j] += beta / near * v
            by_worker[w, k] += agreement
            by_worker[w, k + 1] += others * energy

        for i in range(size):
            e = first + i
            for j in lanes(k):
                plus = max(linear[i, j], 0.0)
                ratio = (plus + above[i, j] + 1e-100) / (plus - linear[i, j] + below[i, j] + 1e-100)
                new = max(u[e, j] * sqrt(ratio), 1e-100)
                u[e, j] = new
                above[i, j] = own[i] * new
        for i in range(size):
            for j in lanes(k):
                weighted = above[i, j]
                xtu[c, j] += weighted
                for entry in range(vote_start[first + i], vote_start[first + i + 1]):
                    xtu[label[entry], j] += value[entry] * weighted
        for inner in range(k):
            for j in lanes(k):
                product = utu[inner, j]
                for i in range(size):
                    product += u[first + i, inner] * above[i, j]
                utu[inner, j] = product
