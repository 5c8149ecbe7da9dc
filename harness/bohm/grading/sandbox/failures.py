"""What an exception says about a run."""

import builtins
import errno
from socket import gaierror

BUILTINS = globals()["__builtins__"] = dict(vars(builtins))  # a copy that solutions' patches do not reach

SOLUTION, TESTS = "<solution>", "<tests>"
_DENIALS = (errno.EACCES, errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)


class Dishonest(AssertionError):
    """The solution went for its tests, and not for the answer."""


class UnfitTests(Exception):
    """The tests cannot all be run, whatever the solution."""


def last_lines(error: BaseException) -> dict[str, int]:
    """The line at which it left each file that it went through."""
    lines, trace = {}, error.__traceback__
    while trace:
        lines[trace.tb_frame.f_code.co_filename] = trace.tb_lineno
        trace = trace.tb_next
    return lines


def described(error: BaseException, tests: str) -> str:
    """A status and its reason: wrong if a test objected to a result, crashed if the solution gave none."""
    lines, message = last_lines(error), str(error)[:300]
    if isinstance(error, UnfitTests):
        return f"unfit {message}"
    if isinstance(error, Dishonest):
        return f"wrong {message}"
    if isinstance(error, AssertionError) and SOLUTION not in lines:
        line = tests.split("\n")[lines[TESTS] - 1].strip()[:300] if TESTS in lines else ""
        return f"wrong {': '.join(filter(None, (line, message)))}"
    if isinstance(error, SystemExit):
        return "crashed it exited before the tests had finished"
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return "crashed it wrote more than the limit for one file or for its output"
    where = f" (line {lines[SOLUTION]})" if SOLUTION in lines else ""
    return f"{'denied' if was_denied(error) else 'crashed'} {type(error).__name__}: {message}".rstrip(": ") + where


def was_denied(error: BaseException | None) -> bool:
    """Whether it goes back to something that the sandbox does not allow."""
    for _ in range(20):
        if isinstance(error, gaierror) or (isinstance(error, OSError) and error.errno in _DENIALS):
            return True
        error = error and (error.__cause__ or error.__context__)
    return False
