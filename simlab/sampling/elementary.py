"""Random words and elementary functions without branches or library calls, so loops vectorise."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numpy.polynomial import Chebyshev, Polynomial

from simlab.sampling.jit import inline

Word = np.uint64  # 64 random bits
_intrinsic = cast(Callable[[Any], Callable[..., Any]], extending.intrinsic)
U = np.uint64  # Numba turns a mix of signed and unsigned integers into floats, so constants are cast

GOLDEN = U(0x9E3779B97F4A7C15)
# The bits of some doubles, and the mask of a mantissa.
_ONE, _MANTISSA, _SQRT_HALF = U(0x3FF << 52), U((1 << 52) - 1), U(0x3FE6A09E667F3BCD)
_TWO_TO_52 = U(0x433 << 52)
_LN2_HIGH, _LN2_LOW = (
    0.6931471803691238,
    1.9082149292705877e-10,
)  # their sum is log 2; k times the first is exact
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))


def _economised(series: list[float], most: float, terms: int) -> tuple[float, ...]:
    """A power series on [0, most] shortened by Chebyshev's economisation; highest power first."""
    coefficients = np.array(series)
    while coefficients.size > terms:
        ripple = Chebyshev.basis(coefficients.size - 1, [0, most]).convert(kind=Polynomial).coef
        coefficients = (coefficients - coefficients[-1] / ripple[-1] * ripple)[:-1]
    return tuple(coefficients[::-1].tolist())


# Each is a series in the square of its argument.
_ATANH = _economised([2 / (2 * k + 1) for k in range(11)], 0.0295, 7)
_SINE = _economised([(-1) ** k / math.factorial(2 * k + 1) for k in range(9)], math.pi**2 / 16, 7)
_COSINE = _economised([(-1) ** k / math.factorial(2 * k) for k in range(9)], math.pi**2 / 16, 7)


def _bit_cast(source: Any, target: Any) -> Callable[..., Any]:
    """A compiled function that reads the bits of one Numba type as another."""

    def typing(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.bitcast(values[0], context.get_value_type(target))

        return target(source), build

    return _intrinsic(typing)


as_float: Callable[[Word], float] = _bit_cast(types.uint64, types.float64)
as_word: Callable[[float], Word] = _bit_cast(types.float64, types.uint64)


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can, without the reordering that fast-math allows."""

    def build(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        double = ir.DoubleType()
        shape = ir.FunctionType(double, [double] * 3)
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [double], shape)
        return builder.call(fused, values)

    return types.float64(types.float64, types.float64, types.float64), build


multiply_add: Callable[[float, float, float], float] = _intrinsic(_multiply_add)


def _interleave(_: object) -> tuple[Signature, Callable[..., object]]:
    """As the last line of a loop, asks for four vectors at a time. It changes no result.

    LLVM takes long loops one vector at a time, and the processor then waits on each step of a polynomial.
    The hint belongs on the branch back to the loop's start, which is the next one that Numba writes.
    """

    def build(context: BaseContext, builder: ir.IRBuilder, *_: object) -> object:
        module = builder.module
        hint = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(4)])
        loop = ir.MDValue(module, [], name=str(len(module.metadata)))
        loop.operands = (loop, hint)  # LLVM requires a loop's metadata to start with itself

        def branch_with_hint(target: ir.Block) -> ir.Instruction:
            del builder.branch
            branch = builder.branch(target)
            branch.set_metadata("llvm.loop", loop)
            return branch

        builder.branch = branch_with_hint
        return context.get_dummy_value()

    return types.none(), build


interleave: Callable[[], None] = _intrinsic(_interleave)


@inline
def mix(state: Word) -> Word:
    """SplitMix64's output function (Steele, Lea and Flood 2014; Stafford's variant 13)."""
    state = (state ^ (state >> U(30))) * U(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> U(27))) * U(0x94D049BB133111EB)
    return state ^ (state >> U(31))


@inline
def word(seed: Word | int, position: int) -> Word:
    """The output of SplitMix64 at any position, without the ones before it."""
    return mix(U(seed) + U(position) * GOLDEN)


@inline
def unit(bits: Word) -> float:
    """The top 52 bits as a uniform number, strictly between 0 and 1."""
    return as_float((bits >> U(12)) | _ONE) - (1 - 2.0**-53)


@inline
def horner(x: float, coefficients: tuple[float, ...]) -> float:
    """A polynomial's value, from its coefficients with the highest power first."""
    total = coefficients[0]
    for i in range(1, len(coefficients)):
        total = multiply_add(total, x, coefficients[i])
    return total


@inline
def log(x: float) -> float:
    """log(2^e m) = e log 2 + 2 atanh((m - 1) / (m + 1)), for positive x; within 1e-15 relative."""
    shifted = as_word(x) + (_ONE - _SQRT_HALF)
    exponent = as_float((shifted >> U(52)) | _TWO_TO_52) - (2.0**52 + 1023)
    mantissa = as_float((shifted & _MANTISSA) + _SQRT_HALF)
    s = (mantissa - 1) / (mantissa + 1)
    return multiply_add(s, horner(s * s, _ATANH), exponent * math.log(2))


@inline
def log1p(x: float) -> float:
    """log(1 + x), with the rounding error of the sum put back."""
    total = 1 + x
    return log(total) + (x - (total - 1)) / total


@inline
def exp(x: float) -> float:
    """exp(k log 2 + r) = 2^k exp(r), for |x| < 700; within 1e-15 relative."""
    k = np.rint(x / math.log(2))
    power = as_float(as_word(k + (2.0**52 + 1023)) << U(52))
    return power * horner(x - k * _LN2_HIGH - k * _LN2_LOW, _EXP)


@inline
def normal_pair(log_uniform: float, angle_bits: Word) -> tuple[float, float]:
    """Two independent standard normals (Box and Muller 1958), reaching 8.57 sigma.

    The angle covers a quarter turn, where the series are short; its two lowest bits then swap
    and negate the pair to cover the circle.
    """
    radius = math.sqrt(-2 * log_uniform)
    radius = as_float(as_word(radius) ^ (angle_bits << U(63)))
    angle = (unit(angle_bits) - 0.5) * (math.pi / 2)
    sine = angle * horner(angle * angle, _SINE)
    cosine = horner(angle * angle, _COSINE)
    swap = (angle_bits & U(2)) != U(0)
    return radius * (sine if swap else cosine), radius * (cosine if swap else sine)
