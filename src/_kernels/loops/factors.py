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
    pattern: Codes,  # (n,) each answer's row of A, where equal answers may share one
    vote_start: Offsets,  # (n_patterns + 1,): the sparse part X of A = base + X
    label: Codes,
    value: Vector,
    pair_start: Offsets,  # (n_tasks + 1,) offsets into affinity
    affinity: Vector,  # per task a square, positive but for its diagonal; or none, for all equal
    weight: Vector,  # (n_workers,) > 0
    scale: Vector,  # (k,)
    table: Matrix,  # (c + 1, k): B', and then base times its column sums
    gram_plus: Vector,  # (k k,): (B B')+. Flat arrays have strides that the compiler knows
    gram_minus: Vector,  # (k k,): (B B')-, or empty if that is zero
    beta: float,
    linear: Out[Vector],  # scratch: (n_patterns k,)
    by_pattern: Out[Vector],  # scratch: (n_patterns k,)
    above: Out[Vector],  # scratch: (largest task k,)
    below: Out[Vector],  # scratch: (largest task k,)
    own: Out[Vector],  # scratch: (largest task,)
    total: Out[Matrix],  # scratch: (2, k)
    u: Out[Vector],  # (n k,)
    by_worker: Out[Matrix],  # (n_workers, k + 2): adds y, a.z and z.z
    xtu: Out[Matrix],  # (c + 1, k): adds the weighted X'U, and then the weighted sum of U's rows
    utu: Out[Vector],  # (k k,): adds the weighted U'U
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
    for p in range(vote_start.shape[0] - 1):
        for j in lanes(k):
            product = table[c, j]
            for entry in range(vote_start[p], vote_start[p + 1]):
                product += value[entry] * table[label[entry], j]
            linear[p * k + j] = product
            by_pattern[p * k + j] = 0.0

    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        size = task_start[t + 1] - first
        mass = 0.0
        for i in range(size):
            own[i] = weight[worker[first + i]]
            mass += own[i]
            for j in lanes(k):
                u[(first + i) * k + j] *= scale[j]
        for i in range(size):
            row = (first + i) * k
            for j in lanes(k):
                plus = 0.0
                minus = 0.0
                if not gram_minus.shape[0]:
                    for inner in range(k):
                        plus += u[row + inner] * gram_plus[inner * k + j]
                else:
                    for inner in range(k):
                        plus += u[row + inner] * gram_plus[inner * k + j]
                        minus += u[row + inner] * gram_minus[inner * k + j]
                below[i * k + j] = plus
                above[i * k + j] = minus
        for j in lanes(k):
            mean = 0.0
            mean_gram = 0.0
            for i in range(size):
                mean += own[i] * u[(first + i) * k + j]
                mean_gram += own[i] * (below[i * k + j] - above[i * k + j])
            total[0, j] = mean
            total[1, j] = mean_gram

        square = pair_start[t]
        listed = pair_start[t + 1] - square
        for i in range(size if size > 1 else 0):
            row = (first + i) * k
            w = worker[first + i]
            p = pattern[first + i]
            mine = own[i]
            others = 1.0 / (mass - mine)
            agreement = 0.0
            energy = 0.0
            for j in lanes(k):
                y = others * (total[0, j] - mine * u[row + j])
                by_worker[w, j] += y
                agreement += y * linear[p * k + j]
                energy += y * (total[1, j] - mine * (below[i * k + j] - above[i * k + j]))
                below[i * k + j] += beta * u[row + j]
                if listed:
                    near = 0.0
                    v = 0.0
                    for other in range(size):
                        share = affinity[square + i * size + other] * own[other]
                        near += share
                        v += share * u[(first + other) * k + j]
                    above[i * k + j] += beta / near * v
                else:
                    above[i * k + j] += beta * max(y, 0.0)
            by_worker[w, k] += agreement
            by_worker[w, k + 1] += others * energy

        for i in range(size):
            row = (first + i) * k
            p = pattern[first + i]
            for j in lanes(k):
                plus = max(linear[p * k + j], 0.0)
                minus = plus - linear[p * k + j]
                ratio = (plus + above[i * k + j] + 1e-100) / (minus + below[i * k + j] + 1e-100)
                new = max(u[row + j] * sqrt(ratio), 1e-100)
                u[row + j] = new
                above[i * k + j] = own[i] * new
                by_pattern[p * k + j] += own[i] * new
        for i in range(0, size - 3, 4):  # four answers for each pass over U'U
            row = (first + i) * k
            for inner in range(k):
                for j in lanes(k):
                    product = utu[inner * k + j]
                    for other in range(4):
                        product += u[row + other * k + inner] * above[(i + other) * k + j]
                    utu[inner * k + j] = product
        for i in range(size - size % 4, size):
            for inner in range(k):
                for j in lanes(k):
                    utu[inner * k + j] += u[(first + i) * k + inner] * above[i * k + j]

    for p in range(vote_start.shape[0] - 1):
        for j in lanes(k):
            xtu[c, j] += by_pattern[p * k + j]
            for entry in range(vote_start[p], vote_start[p + 1]):
                xtu[label[entry], j] += value[entry] * by_pattern[p * k + j]
