"""Products over the pairs of answers on one task.

Results lie in squares: a task with n answers has n x n entries from square_start[task], or none.
"""

from ..arrays import Codes, Matrix, Offsets, Out, Vector, prefetch

_FEW_SHARED = 12  # tasks, up to which a sum over pairs of them is the cheaper way


def worker_products(
    worker_start: Offsets,  # (n + 1,) offsets into `answers`, for a run of workers
    answers: Codes,  # those on tasks that have a square, grouped by worker
    task: Codes,  # (n_answers,)
    worker: Codes,  # (n_answers,)
    task_start: Offsets,  # (n_tasks + 1,)
    square_start: Offsets,  # (n_tasks + 1,)
    start: Offsets,  # (n_answers + 1,): the sparse part X of the answers A = base + X
    label: Codes,
    value: Vector,
    norms: Vector,  # (n_answers,) of the rows of A, squared
    bits: Offsets,  # (n_answers,) where rows of A are all 1 and -1, a bit for each 1; or empty
    base: float,
    rv: int,
    head: Out[Codes],  # scratch, -1 before and after: (n_workers,)
    link: Out[Codes],  # scratch: (the most pairs that one worker is in,)
    left: Out[Codes],  # scratch, the same
    right: Out[Codes],  # scratch, the same
    masks: Out[Offsets],  # scratch, twice that
    products: Out[Vector],  # scratch, like link
    cross: Out[Matrix],  # scratch, zero before and after: (c + 2, c)
    squares: Out[Vector],
) -> None:
    """For each worker w of the run and each p >= w, put <A_w, A_p> wherever their answers meet.

    With `rv` it is the modified RV coefficient's tr(A~_w A~_p), and else the sum of A_w * A_p.
    """
    final = answers.shape[0] - 1
    for g in range(worker_start.shape[0] - 1):
        n_pairs = 0
        for position in range(worker_start[g], worker_start[g + 1]):
            # Each of these needs what the one before it fetched some answers ago.
            prefetch(task[answers[min(position + 24, final)]])
            e = answers[min(position + 16, final)]
            prefetch(task_start[task[e]])
            prefetch(square_start[task[e]])
            prefetch(worker[e])
            if bits.shape[0]:
                prefetch(bits[e])
            e = answers[position]
            for f in range(task_start[task[e]], task_start[task[e] + 1]):
                left[n_pairs] = e
                right[n_pairs] = f
                n_pairs += 1 if worker[f] >= worker[e] else 0
        for pair in range(n_pairs):  # a linked list of pairs for each other worker
            link[pair] = head[worker[right[pair]]]
            head[worker[right[pair]]] = pair
        # Reads and writes that miss the cache have loops without branches, so that they overlap.
        for pair in range(n_pairs if bits.shape[0] else 0):
            masks[2 * pair] = bits[left[pair]]
            masks[2 * pair + 1] = bits[right[pair]]

        for last in range(n_pairs):
            if head[worker[right[last]]] != last:
                continue
            head[worker[right[last]]] = -1
            n_shared = 0
            pair = last
            while pair >= 0:
                n_shared += 1
                pair = link[pair]
            if rv and n_shared <= (_FEW_SHARED if bits.shape[0] else 1):
                product = _rv_of_bits(last, link, masks, cross.shape[1])
            else:
                product = _product(
                    last, link, left, right, start, label, value, norms, base, rv, cross
                )
            pair = last
            while pair >= 0:
                products[pair] = product
                pair = link[pair]

        for pair in range(n_pairs):
            t = task[left[pair]]
            size = task_start[t + 1] - task_start[t]
            i = left[pair] - task_start[t]
            j = right[pair] - task_start[t]
            masks[2 * pair] = square_start[t] + i * size + j
            masks[2 * pair + 1] = square_start[t] + j * size + i
            prefetch(squares[masks[2 * pair]])
            prefetch(squares[masks[2 * pair + 1]])
        for pair in range(n_pairs):
            squares[masks[2 * pair]] = products[pair]
            squares[masks[2 * pair + 1]] = products[pair]


def _rv_of_bits(last: int, link: Codes, masks: Offsets, c: int) -> float:
    """The sum over tasks s != t of (a_s . a_t)(b_s . b_t), where a . a' = c - 2 popcount(a ^ a')."""
    total = 0
    s = last
    while s >= 0:
        t = link[s]
        while t >= 0:
            own = c - 2 * _popcount(masks[2 * s] ^ masks[2 * t])
            total += own * (c - 2 * _popcount(masks[2 * s + 1] ^ masks[2 * t + 1]))
            t = link[t]
        s = link[s]
    return 2.0 * total


def _popcount(x: int) -> int:
    """Of 0 <= x < 2^63."""
    x -= (x >> 1) & 0x5555555555555555
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333)
    x = (x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F
    x += x >> 8
    x += x >> 16
    return (x + (x >> 32)) & 127


def _product(
    last: int,
    link: Codes,
    left: Codes,
    right: Codes,
    start: Offsets,
    label: Codes,
    value: Vector,
    norms: Vector,
    base: float,
    rv: int,
    cross: Out[Matrix],
) -> float:
    """||M||^2 - sum of ||a_left||^2 ||a_right||^2, or tr(M), for M = sum of a_left' a_right.

    M is dense, but M_ij = n base^2 + base (l_i + r_j) + D_ij with l, r and D the sparse sums of
    x_left, x_right and x_left' x_right. So the cost follows the entries of X, and not c^2.
    """
    c = cross.shape[1]  # rows c and c + 1 of `cross` hold l and r
    flat = 0.0
    same_task = 0.0
    left_sum = 0.0
    right_sum = 0.0
    d_sum = 0.0
    d_trace = 0.0
    d_norm = 0.0
    margin_norm = 0.0
    pair = last
    while pair >= 0:
        e = left[pair]
        f = right[pair]
        flat += base * base
        same_task += norms[e] * norms[f]
        for q in range(start[f], start[f + 1]):
            margin_norm += value[q] * (2.0 * cross[c + 1, label[q]] + value[q])
            cross[c + 1, label[q]] += value[q]
            right_sum += value[q]
        for p in range(start[e], start[e + 1]):
            margin_norm += value[p] * (2.0 * cross[c, label[p]] + value[p])
            cross[c, label[p]] += value[p]
            left_sum += value[p]
            for q in range(start[f], start[f + 1]):
                d = value[p] * value[q]
                d_norm += d * (2.0 * cross[label[p], label[q]] + d)
                cross[label[p], label[q]] += d
                d_sum += d
                d_trace += d if label[p] == label[q] else 0.0
        pair = link[pair]

    d_margins = 0.0
    pair = last
    while pair >= 0:
        for p in range(start[left[pair]], start[left[pair] + 1]):
            for q in range(start[right[pair]], start[right[pair] + 1]):
                d_margins += value[p] * value[q] * (cross[c, label[p]] + cross[c + 1, label[q]])
                cross[label[p], label[q]] = 0.0
        pair = link[pair]
    if c <= 32:  # cheaper than a third walk
        for j in range(c):
            cross[c, j] = 0.0
            cross[c + 1, j] = 0.0
    pair = last if c > 32 else -1
    while pair >= 0:
        for p in range(start[left[pair]], start[left[pair] + 1]):
            cross[c, label[p]] = 0.0
        for q in range(start[right[pair]], start[right[pair] + 1]):
            cross[c + 1, label[q]] = 0.0
        pair = link[pair]

    margins = base * (left_sum + right_sum)
    if not rv:
        return c * flat + margins + d_trace
    norm = c * flat * (c * flat + 2.0 * margins) + d_norm + 2.0 * (flat * d_sum + base * d_margins)
    return norm + base * base * (2.0 * left_sum * right_sum + c * margin_norm) - same_task


def products_to_affinities(
    task_start: Offsets,  # (n_tasks + 1,)
    square_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    mean: Vector,  # (n_workers,)
    scale: Vector,  # (n_workers,)
    least: float,
    squares: Out[Vector],
) -> None:
    """Each product becomes least + (product - mean_w mean_p) scale_w scale_p, with the second term
    clipped to [0, 1]. Diagonals become 0."""
    for t in range(task_start.shape[0] - 1):
        size = task_start[t + 1] - task_start[t] if square_start[t] < square_start[t + 1] else 0
        for i in range(size):
            w = worker[task_start[t] + i]
            row = square_start[t] + i * size
            for j in range(size):
                p = worker[task_start[t] + j]
                similarity = (squares[row + j] - mean[w] * mean[p]) * scale[w] * scale[p]
                squares[row + j] = least + min(max(similarity, 0.0), 1.0)
            squares[row + i] = 0.0
