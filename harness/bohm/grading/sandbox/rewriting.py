"""Test code, compiled so that it checks what it compares and reports each test that it runs."""

import ast
import marshal
import re
from functools import lru_cache
from types import CodeType

from .failures import TESTS

CHECKED, SEARCHED, RUNNING = "__checked__", "__searched__", "__running__"
_COMPARES = re.compile(r"assert(?!Raises|Warns|Logs|IsInstance)|close|equal|^eq$", re.IGNORECASE)
_ASSERTS = re.compile(r"assert|raises$")
_HELPS = re.compile(r"_|assert|expect|(?:async)?(?:set_?up|tear_?down)", re.IGNORECASE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Owner = _Function | ast.ClassDef | None
Test = tuple[str, int, bool]
"""Its name; its first line, as in its code object; and whether the code names it, and so may run it with no runner."""
CompiledStatement = tuple[CodeType, list[Test]]


@lru_cache(1024)
def rewritten(source: str) -> bytes:
    """The statements of the top level, each with the tests that it defines, marshalled."""
    body = ast.parse(source, TESTS).body
    nodes = [_inside(statement) for statement in body]
    named = {_name(node) for inside in nodes for node in inside}
    statements, flags = [], 0
    for statement, inside in zip(body, nodes, strict=True):
        for node in inside:
            if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple):
                raise SyntaxError("an assert of a tuple cannot fail", (TESTS, node.lineno, 0, ""))
            _check_comparison(node)
        tests = [_reporting(function, named) for function in _tests(statement, named)]
        code = compile(ast.Module([statement], []), TESTS, "exec", flags, dont_inherit=True)
        flags = code.co_flags & 0x1000000  # from __future__ import annotations
        statements.append((code, tests))
    return marshal.dumps(statements)


def _inside(node: ast.AST) -> list[ast.AST]:
    """It and the nodes under it, but for constants, which are most of them."""
    nodes = [node]
    for outer in nodes:
        for value in vars(outer).values():
            for inner in value if type(value) is list else (value,):
                if hasattr(inner, "_fields") and inner._fields and type(inner) is not ast.Constant:
                    nodes.append(inner)
    return nodes


def _name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _tests(node: ast.AST, named: set[str], owner: _Owner = None) -> list[_Function]:
    """The functions and methods that are meant as tests, whether or not a runner would find them."""
    found = [node] if isinstance(node, _Function) and _is_test(node, named, owner) else []
    owner = node if isinstance(node, _Function | ast.ClassDef) else owner
    blocks = (inner for inner in ast.iter_child_nodes(node) if not isinstance(inner, ast.expr))
    return found + [test for block in blocks for test in _tests(block, named, owner)]


def _is_test(function: _Function, named: set[str], owner: _Owner) -> bool:
    if any("fixture" in _name(node) for decorator in function.decorator_list for node in ast.walk(decorator)):
        return False
    is_titled, is_idle = function.name.startswith("test"), function.name not in named
    if isinstance(owner, _Function):
        return is_titled and is_idle
    asserts = any(isinstance(node, ast.Assert) or _ASSERTS.match(_name(node)) for node in _inside(function))
    if owner and not any("test" in name.lower() for name in (owner.name, *map(_name, owner.bases))):
        return is_titled and asserts  # any other method may be a stand-in's, for the solution to call
    return is_titled or (is_idle and asserts and not _HELPS.match(function.name))


def _reporting(function: _Function, named: set[str]) -> Test:
    line = min([function.lineno, *(decorator.lineno for decorator in function.decorator_list)])
    report = _call(RUNNING, ast.copy_location(ast.Constant(line), function))
    function.body = [ast.copy_location(ast.With([ast.withitem(report)], function.body), function)]
    return function.name, line, function.name in named


def _check_comparison(node: ast.AST) -> None:
    """However a value got to a comparison, by a method, a generator or an attribute, it is looked at there."""
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
        node.left, node.comparators[0] = _checked(node.left), _call(SEARCHED, node.comparators[0])
    elif isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot):
        node.left, node.comparators = _checked(node.left), list(map(_checked, node.comparators))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        node.left, node.right = _checked(node.left), _checked(node.right)
    elif isinstance(node, ast.Call) and _COMPARES.search(_name(node.func)):
        node.args = list(map(_checked, node.args))
        for keyword in node.keywords:
            keyword.value = _checked(keyword.value)


def _checked(value: ast.expr) -> ast.expr:
    return value if isinstance(value, ast.Constant | ast.Starred) else _call(CHECKED, value)


def _call(function: str, argument: ast.expr) -> ast.expr:
    name = ast.copy_location(ast.Name(function, ast.Load()), argument)
    return ast.copy_location(ast.Call(name, [argument], []), argument)
