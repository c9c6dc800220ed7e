"""The weights of a catalogue: a product of columns, or of arithmetic on them."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from geomot._base.arrays import Floats
from geomot._base.validation import as_vector, check_amounts, check_not_negative
from geomot._io.columns import MASSES, WEIGHTS, Columns, plain
from geomot.cli.jobs import Job

NO_WEIGHTS = ("none",)
# `pandas.eval` would also call methods, so formulas are walked here.
OPERATIONS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.USub: np.negative,
}


def chosen_factors(run: Job, columns: Columns, named: Sequence[str], *, is_sky: bool) -> list[str]:
    """Return the titles or formulas whose product is the weight."""
    if named:
        return [] if tuple(named) == NO_WEIGHTS else list(named)
    # In a survey, a mass is a property of the galaxy, and is seldom meant as its weight.
    title = (None if is_sky else columns.find(*MASSES)) or columns.find(*WEIGHTS)
    left = [each for each in columns.arrays if "weight" in plain(each) and each != title]
    run.note_names(f"columns of {columns.paths[0]} that count only if --weights names them", left)
    return [title] if title else []


def names_in(factor: str) -> list[str]:
    """Return the names in a formula. What is no formula is one name."""
    try:
        tree = ast.parse(factor, mode="eval")
    except SyntaxError:
        return [factor]
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def titles_of(columns: Columns, factors: Sequence[str]) -> list[str]:
    """Return the columns that the factors use, and refuse a name that is none."""
    names = ([each] if _is_column(columns, each) else names_in(each) for each in factors)
    return [columns.require(name) for some in names for name in some]


def product(columns: Columns, factors: Sequence[str], count: int) -> Floats | None:
    """Return the weight of each of `count` rows, or None if there are no factors."""

    def column(name: str) -> Floats:
        title = columns.require(name)
        return as_vector(title, columns.arrays[title], count)

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return column(name)
            case ast.Constant(int() | float() as number):
                return np.full(count, float(number))
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATIONS:
                return OPERATIONS[type(sign)](value(operand))
            case ast.BinOp(left, sign, right) if type(sign) in OPERATIONS:
                return OPERATIONS[type(sign)](value(left), value(right))
        raise ValueError(
            f"the weight has {ast.unparse(node)}; use only columns, numbers, + - * / and brackets"
        )

    weights = None
    for factor in factors:
        if _is_column(columns, factor):
            name, values = columns.require(factor), column(factor)
        else:
            name = f"({factor})"
            with np.errstate(all="ignore"):  # The check names the row.
                values = as_vector(name, value(ast.parse(factor, mode="eval").body), count)
        values = check_not_negative(name, values)
        weights = check_amounts("weights", values if weights is None else weights * values)
    return weights


def _is_column(columns: Columns, factor: str) -> bool:
    return factor in columns.arrays or columns.find(factor) is not None
