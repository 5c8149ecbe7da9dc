"""What a failed call means, and so what to do next."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

from bohm.endpoints.replies import Status
from bohm.errors import BohmError

LONGEST_WAIT = 60.0

Kind = Literal["busy", "stalled", "down", "junk", "rejected", "fatal", "too_long", "refused", "garbled"]
RETRIED = ("busy", "stalled", "down", "junk")  # rejected gives up on one call, and fatal on the endpoint
# Outcomes of the problem itself, which are kept as replies with no text.
FINAL: dict[Kind, Status] = {"too_long": "too_long", "refused": "refused", "garbled": "ok"}

_NO_CREDIT = {"insufficient_quota", "budget_exceeded", "billing_hard_limit_reached", "billing_not_active"}
_BLOCKED = {"content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"}
_GARBLED = {"tool_use_failed", "json_validate_failed"}
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|(prompt|input) is too long|max_new_tokens` must be <="
    r"|(maximum|exceed|longer than).{0,60}(context (length|size|window)|model length)|context ?window ?exceeded"
)
# These messages come from servers that count the cap against the window.
_WINDOW = re.compile(r"(?:maximum context length\D{0,12}|must be <= )(\d{1,9})\b")
_SHORTEST_PROMPT = 32
_NO_MODEL = re.compile(r"model\b.{0,200}\b(not found|not exist)|(invalid|unknown|no such|not a valid) model")
_ADVICE = {
    r"tool_choice|tool choice|\btools\b": 'Set pick = "json" or "text" for this driver.',
    r"response_format|json_schema": 'Set pick = "tool_call" or "text" for this driver.',
    r"use .?max_completion_tokens": 'Set max_tokens_field = "max_completion_tokens" for this endpoint.',
    r"max_tokens|max_completion_tokens": "Lower max_tokens, or change the endpoint's max_tokens_field.",
    r"temperature": 'Set temperature = "omit" for this model.',
    r"(unsupported|unrecognized|unknown)\W?\w* ?(param|request argument|field)": "Remove that setting.",
}


class UnknownOutcome(BohmError):
    """A piece of work that came to nothing. It is never a fail, and the next run tries it again."""

    def __init__(self, reason: str, attempts: int = 0) -> None:
        super().__init__(reason)
        self.attempts = attempts


class Stopped(UnknownOutcome):
    """Work that was not tried to the end, because its endpoint or the whole run has stopped."""


@dataclass
class Fault(Exception):
    kind: Kind
    message: str
    wait: float | None = None
    raw: str = ""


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


def _error_in(raw: str) -> dict[str, Any]:
    """The error object, wherever this server puts it."""
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    match body:
        case {"error": dict(error)} | [{"error": dict(error)}] | {"choices": [{"error": dict(error)}]}:
            return error
        case {"error": str(message)} | {"detail": str(message)}:
            return {"message": message}
        case {"message": str()}:
            return dict(body)
    return {}


def diagnose(status: int, raw: str, headers: Mapping[str, str], max_tokens: int) -> Fault:
    """The meaning of a response that holds no completion."""
    error = _error_in(raw)
    said = " ".join(str(error.get("message") or raw).encode(errors="replace").decode().split())[:400]
    codes = {str(error.get(field)).lower() for field in ("code", "type")}
    if status < 300 and (inner := next((c for c in codes if re.fullmatch(r"[45][0-9][0-9]", c)), None)):
        status = int(inner)
    text, wait = " ".join((said.lower(), *codes)), waiting_hint(headers)

    def fault(kind: Kind, advice: str = "") -> Fault:
        return Fault(kind, f"HTTP {status}: {said or 'an empty body'}" + (f" → {advice}" if advice else ""), wait, raw)

    if codes & _NO_CREDIT or (status == 402 and wait is None):
        return fault("fatal", "Add credit to the account.")
    if status in (402, 429, 503, 529) or "rate_limit_exceeded" in codes:
        return fault("busy")
    if status < 300 and not error:
        return fault("junk")
    if status < 500 and _TOO_LONG.search(text):
        window = _WINDOW.search(text)
        if window and int(window[1]) < max_tokens + _SHORTEST_PROMPT:
            return fault("fatal", "Lower max_tokens: it leaves no room for any prompt.")
        return fault("too_long")
    if codes & _GARBLED:
        return fault("garbled")
    if codes & _BLOCKED or (status == 403 and re.search("moderation|flagged|guardrail|content polic", text)):
        return fault("refused")
    if status in (401, 403, 407) or "invalid_api_key" in codes:
        return fault("fatal", "Check the key that api_key_env names.")
    if "model_not_found" in codes or (status < 500 and _NO_MODEL.search(text)):
        return fault("fatal", "Check the model's name.")
    if status in (404, 405) or 300 <= status < 400:
        return fault("fatal", "Check base_url (it usually ends in /v1) and the model's name.")
    if status >= 500 or status in (408, 409, 425):
        return fault("down")
    if status < 300:
        return fault("junk")
    advice = next((advice for sign, advice in _ADVICE.items() if re.search(sign, text)), None)
    return fault("fatal", advice) if advice else fault("rejected")
