"""What a response comes to, fresh or stored: a reply to keep, or a fault."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from bohm.endpoints.cases import CASES, NO_CREDIT, NO_ERROR, NO_ROOM, Case, Complaint
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply, parse, read_completion, without_completion

LONGEST_WAIT = 60.0
_LONGEST_MESSAGE = 600
# These messages come from servers that count the cap against the window.
_WINDOW = re.compile(r"(?:maximum context length\D{0,12}|must be <= |context limit: \d+ \+ \d+ > )(\d{1,9})\b")
_SHORTEST_PROMPT = 32


def read_response(status: int, raw: str, headers: Mapping[str, str], max_tokens: int = 0) -> Reply | Fault:
    """The meaning of a whole body, or of a stream's event that holds an error. Hide secrets in `raw` first."""
    with suppress(ValueError):
        reply = read_completion(raw)
        return reply if status < 300 else Fault("junk", f"HTTP {status}: a whole reply, as an error", None, raw)
    wait, error = waiting_hint(headers), _complaint(status, raw)
    case = _case_of(error, wait, max_tokens)
    match case.meaning:
        case "truncated" | "malformed":  # the model ran, so what it used is unknown unless it is given
            return without_completion(raw, case.meaning)
        case "too_long" | "refused":
            reply = without_completion(raw, case.meaning)
            reply.prompt_tokens, reply.completion_tokens = reply.prompt_tokens or 0, reply.completion_tokens or 0
            return reply
        case kind:
            advice = f" → {case.advice}" if case.advice else ""
            return Fault(kind, f"HTTP {error.status}: {error.message or 'an empty body'}{advice}", wait, raw, status)


def read_stored(raw: str, status: str) -> Reply | None:
    """A stored reply as it is read today. None if it never was a real one, so that the call is to be made again."""
    with suppress(ValueError):
        return read_completion(raw)
    # The HTTP status is not stored. These are the ones under which each outcome is most readily known again.
    outcome = read_response({"ok": 200, "refused": 403}.get(status, 400), raw, {})
    return outcome if isinstance(outcome, Reply) else None


def waiting_hint(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks for, capped. None where it asks for nothing that makes sense."""
    for header, unit in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        value = headers.get(header, "")
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) * unit
            if not math.isnan(seconds):
                return min(max(seconds, 0), LONGEST_WAIT)
    return None


def _case_of(error: Complaint, wait: float | None, max_tokens: int) -> Case:
    case = next(case for case in CASES if case.fits(error))
    if case is NO_CREDIT and wait is not None:  # a cap on the spending in flight
        return Case("busy", case.statuses)
    window = _WINDOW.search(error.message) if case.meaning == "too_long" else None
    return NO_ROOM if window and int(window[1]) < max_tokens + _SHORTEST_PROMPT else case


def _complaint(status: int, raw: str) -> Complaint:
    errors = list(_errors_in(parse(raw)))
    if status < 300 and not errors:
        return Complaint(status, _line(raw) and f"no finished reply in {_line(raw)}", frozenset({NO_ERROR}))
    codes = [str(error.get(field)).lower() for error in errors for field in ("status", "type", "code")]
    # A gateway's status, or a 200 that was sent before the failure, says less than the cause's own.
    if status < 300 or len(errors) > 1:
        status = next((int(code) for code in reversed(codes) if re.fullmatch(r"[45][0-9][0-9]", code)), status)
    said = [str(error["message"]) for error in errors if error.get("message") and not _cause_in(error["message"])]
    return Complaint(status, _line(": ".join(said) or raw), frozenset(codes))


def _line(text: str) -> str:
    return " ".join(text[: 100 * _LONGEST_MESSAGE].split())[:_LONGEST_MESSAGE]


def _errors_in(body: Any) -> Iterator[dict[str, Any]]:
    """The error, wherever this server puts it, and then the causes that it wraps."""
    match body:
        case {"error": dict(error)} | [{"error": dict(error)}, *_] | {"choices": [{"error": dict(error)}, *_]} if error:
            pass
        case {"message": str()}:
            error = dict(body)
        case {"error": str(said)} | {"detail": str(said)} | {"detail": [{"msg": str(said)}, *_]} if said:
            error = {"message": said}
        case _:
            return
    yield error
    match error:
        case {"metadata": {"raw": cause}} if cause:
            yield from _cause_in(cause) or [{"message": cause}]
        case {"message": cause}:
            yield from _cause_in(cause)


def _cause_in(value: object) -> list[dict[str, Any]]:
    return list(_errors_in(parse(value) if isinstance(value, str) else value))
