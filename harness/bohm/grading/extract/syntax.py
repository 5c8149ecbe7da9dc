"""Questions about a piece of Python, answered without running it."""

import ast
import re
import threading
import warnings

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DECLARATIONS = (*_DEFINITIONS, ast.Import, ast.ImportFrom)
_TOP_LEVEL_STATEMENT = re.compile(r"^(?!def |class |import |from |[@#)\s]|$)", re.MULTILINE)
PARSING = threading.Lock()  # in some releases of Python, building two syntax trees at once can fail
warnings.filterwarnings("ignore", module="<reply>|<tests>")


def _parse(code: str) -> ast.Module:
    try:
        with PARSING:
            return ast.parse(code, "<reply>")
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def _statements(code: str) -> list[ast.stmt]:
    try:
        return _parse(code).body
    except SyntaxError:
        return []


def faulty_line(code: str) -> int | None:
    """The line of the first syntax error, counted from 1."""
    try:
        _parse(code)
    except SyntaxError as error:
        return error.lineno or 1
    return None


def is_valid(code: str) -> bool:
    return faulty_line(code) is None


def defined_names(code: str) -> set[str]:
    """The names that the top level binds."""
    names = set()
    for node in _statements(code):
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        else:
            names |= _names(node, ast.Store)
    return names


def read_names(code: str) -> set[str]:
    return {name for node in _statements(code) for name in _names(node, ast.Load)}


def lacking_names(code: str) -> set[str]:
    """The names that it reads and never binds, built-in ones included."""
    return {name for node in _statements(code) for name in _free_names(node)} - defined_names(code)


def _body(code: str, function: str) -> list[ast.stmt]:
    nodes = (inner for node in _statements(code) for inner in ast.walk(node))
    return [step for node in nodes if isinstance(node, ast.FunctionDef) and node.name == function for step in node.body]


def is_written_out(code: str, function: str) -> bool:
    """Whether the code is valid and gives the function a body, as a quoted signature does not."""
    body = _body(code, function)
    idle = (isinstance(step, ast.Pass) or isinstance(getattr(step, "value", None), ast.Constant) for step in body)
    return gives_result(code, function) or not all(idle) if body else is_valid(code)


def gives_result(code: str, function: str) -> bool:
    """Whether the function itself, and not just one inside it, returns or yields."""
    steps = (step for step in _body(code, function) if not isinstance(step, _DEFINITIONS))
    return any(isinstance(node, ast.Return | ast.Yield) for step in steps for node in ast.walk(step))


def without_demonstration(code: str, entry: str) -> str:
    """The code less its example calls and asserts, which are no part of the solution and often wrong."""
    statements = _statements(code) if _TOP_LEVEL_STATEMENT.search(code) else []
    definitions = [node for node in statements if isinstance(node, _DEFINITIONS)]
    needed = {entry}.union(*map(_free_names, definitions))
    shown = {entry, "print", "input", "unittest", "doctest"}
    shown |= {node.name for node in definitions if _free_names(node) & shown}
    lines = code.split("\n")
    for node in statements:
        bound = _names(node, ast.Store)
        # With no entry point named, any assignment could be what the tests are after.
        is_part = bound & needed or (bound and not entry and not _names(node, ast.Load) & {"print", "input"})
        if is_part or node.col_offset or any(isinstance(inner, _DECLARATIONS) for inner in ast.walk(node)):
            continue
        if isinstance(node, ast.Assert) or _names(node, ast.Load) & shown:
            shown |= bound
            for line in range(node.lineno - 1, node.end_lineno or 0):
                lines[line] = ""
    return "\n".join(lines).rstrip() + "\n"


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, use)}


def _free_names(node: ast.AST) -> set[str]:
    parameters = {inner.arg for inner in ast.walk(node) if isinstance(inner, ast.arg)}
    declared = {name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names}
    return _names(node, ast.Load) - _names(node, ast.Store) - parameters | declared
