"""Tools that are plain functions: each takes a problem's text and returns a reply."""

import ast
import operator
import re
from fractions import Fraction

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_value(left), _value(right))
    raise ValueError("not arithmetic")


def calculator(problem: str) -> str:
    """Work out the longest arithmetic expression in the problem."""
    expressions = re.findall(r"-?[(\d][\d.+\-*/() ]*[\d)]", problem.replace("×", "*").replace("÷", "/"))
    try:
        value = _value(ast.parse(max(expressions, key=len), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        # Giving up is a reply, and fails. An exception would mean that the outcome is unknown.
        return "I found nothing to calculate."
    return f"Answer: {value if value.denominator == 1 else float(value)}"


def longest_option(problem: str) -> str:
    """A baseline for multiple choice: the wordiest option."""
    options = re.findall(r"^\(?([A-J])[.)] (.*)$", problem, re.MULTILINE)
    return f"Answer: {max(options, key=lambda option: len(option[1]))[0]}" if options else "I found no options."
