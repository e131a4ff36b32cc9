"""Numba's side of `translate/support.h`: raw pointers and short vectors of doubles.

Numba has no vector type, and its arrays wrap negative indices, which hinders LLVM's own vectoriser.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

_DOUBLE, _INDEX = ir.DoubleType(), ir.IntType(32)
_FUSE = ("contract",)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, n: int) -> None:
        self.n = n
        super().__init__(f"Lanes({n})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_DOUBLE, lanes.n))


def _builtin(n_arguments: int, result: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """A function that exists only in compiled code. emit(context, builder, signature, values)."""

    def name() -> None: ...

    typers = {
        1: lambda a: result(a),
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
    }
    type_callable(name)(lambda _: typers[n_arguments])
    lower_builtin(name, *[types.Any] * n_arguments)(emit)
    return name


def _spread(context: Any, builder: Any, value: Any, kind: Any, n: int) -> Any:
    if isinstance(kind, Lanes):
        return value
    value = context.cast(builder, value, kind, types.float64)
    empty = ir.Constant(ir.VectorType(_DOUBLE, n), None)
    first = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, n), None))


def _arithmetic(operation: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        n = signature.return_type.n
        both = (
            _spread(context, builder, *pair, n) for pair in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(*both, flags=_FUSE)

    type_callable(operation)(
        lambda _: lambda a, b: next((x for x in (a, b) if isinstance(x, Lanes)), None)
    )
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(emit)


def _exp(builder: Any, x: Any) -> Any:
    """As in support.h: x = n log 2 + r, a Taylor series in r, and n put in the exponent."""
    bits = ir.VectorType(ir.IntType(64), x.type.count)

    def constant(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [value] * kind.count)

    def fused(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    shifted = fused(x, constant(1 / math.log(2)), constant(1.5 * 2**52))
    whole = builder.fsub(shifted, constant(1.5 * 2**52))
    r = fused(whole, constant(-0.693147180369123816490), x)
    r = fused(whole, constant(-1.90821492927058770002e-10), r)
    series = constant(1 / math.factorial(13))
    for power in range(12, -1, -1):
        series = fused(series, r, constant(1 / math.factorial(power)))
    exponent = builder.shl(builder.bitcast(shifted, bits), constant(52, bits))
    return builder.bitcast(builder.add(builder.bitcast(series, bits), exponent), x.type)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """Of pointer[index], as Numba's type `kind`. Nothing asks an LLVM pointer what it points to."""
    item = context.get_data_type(signature.args[0].dtype)
    place = builder.gep(values[0], [values[1]], source_etype=item)
    return builder.bitcast(place, context.get_value_type(kind))


def _of_size(n: int) -> dict[str, Any]:
    lanes, vector = Lanes(n), ir.VectorType(_DOUBLE, n)

    def at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _address(context, builder, signature, values, types.CPointer(lanes))

    def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(at(context, builder, signature, values), align=8, typ=vector)

    def store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], at(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    def root(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(vector, [vector])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{n}f64"), values
        )

    def total(_: Any, builder: Any, __: Any, values: Any) -> Any:
        parts = [builder.extract_element(values[1], _INDEX(i)) for i in range(n)]
        while half := len(parts) // 2:
            parts = list(map(builder.fadd, parts[:half], parts[half:]))
        return builder.fadd(values[0], parts[0])

    def same(*_: Any) -> Lanes:
        return lanes

    return {
        f"load{n}": _builtin(2, same, load),
        f"store{n}": _builtin(3, lambda *_: types.none, store),
        f"splat{n}": _builtin(1, same, lambda c, b, s, v: _spread(c, b, v[0], s.args[0], n)),
        f"max{n}v": _builtin(2, same, lambda c, b, s, v: b.select(b.fcmp_ordered(">", *v), *v)),
        f"sqrt{n}v": _builtin(1, same, root),
        f"exp{n}v": _builtin(1, same, lambda c, b, s, v: _exp(b, v[0])),
        f"add_lanes{n}": _builtin(2, lambda *_: types.float64, total),
    }


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _address(context, builder, signature, values, types.voidptr)
    kind = ir.FunctionType(ir.VoidType(), [place.type, _INDEX, _INDEX, _INDEX])
    function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
    builder.call(function, [place, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, to keep, as data
    return context.get_dummy_value()


for _operation, _instruction in {
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "truediv": "fdiv",
}.items():
    _arithmetic(getattr(operator, _operation), _instruction)

type_callable(operator.neg)(lambda _: lambda x: x if isinstance(x, Lanes) else None)
lower_builtin(operator.neg, Lanes)(lambda c, builder, s, values: builder.fneg(values[0]))

SUPPORT = {
    "pointer": _builtin(
        1,
        lambda array: types.CPointer(array.dtype),
        lambda c, b, s, v: c.make_array(s.args[0])(c, b, v[0]).data,
    ),
    "prefetch": _builtin(2, lambda *_: types.none, _prefetch),
    **_of_size(1),
    **_of_size(2),
    **_of_size(4),
}
