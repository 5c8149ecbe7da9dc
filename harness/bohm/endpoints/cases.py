"""What servers' errors mean. The first case that fits rules; to teach bohm another error, add a line."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from bohm.endpoints.faults import FaultKind


@dataclass(frozen=True)
class Complaint:
    """An error, out of its envelopes."""

    status: int
    message: str
    codes: frozenset[str]  # its code, type and status, in lower case


@dataclass(frozen=True)
class Case:
    """Fits an error that has one of `statuses` and, if any are given, one of `codes` or a match for `words`.

    A `meaning` that is a reply's status is stored, and counts against the model for good. Any doubt is a fault.
    """

    meaning: FaultKind | Literal["truncated", "malformed", "too_long", "refused"]
    statuses: Container[int]
    codes: str = ""
    words: str = ""
    advice: str = ""

    def fits(self, error: Complaint) -> bool:
        return error.status in self.statuses and bool(
            not (self.codes or self.words)
            or error.codes.intersection(self.codes.split())
            or (self.words and re.search(self.words, error.message, re.IGNORECASE))
        )


_ANY = range(1000)
# The request is to blame. An error may also come in the body of a 200.
_REQUEST = set(range(200, 500)) - {402, 408, 429}
_BAD_REQUEST = _REQUEST - set(range(400))

_CREDIT = "Add credit to the account."
_KEY = "Check the key that api_key_env names."
_ACCOUNT = "Ask the provider about the account."
_MODEL = "Check the model's name."
_ADDRESS = "Check base_url (it usually ends in /v1) and the model's name."
_CAP = "Lower max_tokens, or change the endpoint's max_tokens_field."
_HOLDER = r"\b(account|organi[sz]ation|project|workspace|subscription|consumer|api.?key|your (key|access|ip))\b"
_SHUT = r"\b(suspended|deactivated|disabled|banned|terminated|flagged|blocked|locked|revoked|restricted)\b"

NO_ERROR = "no-error"  # the code of a 200 that holds neither a reply nor an error
NO_CREDIT = Case("fatal", {402}, advice=_CREDIT)
NO_ROOM = Case("fatal", _ANY, advice="Lower max_tokens: it leaves no room for any prompt.")

CASES = (
    # These quote the model, whose words must not be taken for the server's.
    Case("junk", _ANY, NO_ERROR),
    Case("malformed", _ANY, "tool_use_failed json_validate_failed", r"error parsing tool call"),
    # The account
    Case("fatal", _ANY, "insufficient_quota budget_exceeded arrearage", advice=_CREDIT),
    Case("fatal", _ANY, "billing_hard_limit_reached billing_not_active", advice=_CREDIT),
    Case("fatal", _REQUEST, words=r"(balance|credits?) (is |are )?too low|out of credit|usage limits", advice=_CREDIT),
    Case("fatal", _REQUEST, words=r"(insufficient|not enough|no) (credit|balance|funds)", advice=_CREDIT),
    Case("fatal", _REQUEST, words=r"billing (is |has )?(not|disabled)|enable billing", advice=_CREDIT),
    Case("fatal", _ANY, "invalid_api_key api_key_invalid authentication_error unauthenticated", advice=_KEY),
    Case("fatal", _REQUEST, words=r"api.?key\W.{0,20}(not valid|invalid|expired|not found|missing)", advice=_KEY),
    Case("fatal", _REQUEST, words=r"(valid|incorrect|missing|wrong|expired) (x-)?api.?key", advice=_KEY),
    Case("fatal", _ANY, "account_deactivated access_terminated", advice=_ACCOUNT),
    Case("fatal", _REQUEST, words=rf"{_HOLDER}[^.]{{0,80}}{_SHUT}|{_SHUT}\W+(\w+ )?{_HOLDER}", advice=_ACCOUNT),
    Case("fatal", _REQUEST, words=r"(location|country|region|territory) (is )?not supported", advice=_ACCOUNT),
    # Limits on the rate. A request that is over a whole minute's allowance says nothing of the model.
    Case(
        "rejected",
        {400, 413, 429},
        words=r"^request too large\b|request too large for",
        advice="This one request is over the account's limit. Lower max_tokens, or have the limit raised.",
    ),
    NO_CREDIT,
    Case("busy", {429, 503, 529}),
    Case("busy", _ANY, "rate_limit_exceeded rate_limit_error overloaded_error resource_exhausted"),
    # A page from a firewall or a proxy, whose words are not about the problem
    Case("fatal", {401, 403, 407}, words=r"^<", advice="Check the key, and any proxy or firewall on the way."),
    # The problem's own outcomes
    Case("truncated", _REQUEST, words=r"(max_\w*tokens|output limit) (was |is )?reached|higher max_\w*tokens"),
    Case("truncated", _REQUEST, words=r"max completion tokens reached"),
    Case("fatal", _REQUEST, words=r"^\W*max_\w*tokens\b(?!.*(input|prompt|messages|\buse\b))", advice=_CAP),
    Case("too_long", _ANY, "context_length_exceeded exceed_context_size_error"),
    Case("too_long", _REQUEST, words=r"(maximum|exceed|longer than).{0,60}(context (length|size|window|limit))"),
    Case("too_long", _REQUEST, words=r"(maximum|exceed|longer than).{0,60}(model|prompt) length"),
    Case("too_long", _REQUEST, words=r"context.?(window|length).?exceeded|exceed_context_size"),
    Case("too_long", _REQUEST, words=r"(prompt|input) is too long|max_new_tokens` must be <="),
    Case("too_long", _REQUEST, words=r"input token count.{0,30}exceeds the maximum|exceeded model token limit"),
    Case("refused", _ANY, "content_filter content_policy_violation invalid_prompt data_inspection_failed"),
    Case("refused", {403}, words=r"moderation|guardrail|content polic|(input|prompt|message|content)\b.{0,40}flagged"),
    # The endpoint's settings
    Case("fatal", {401, 403, 407}, advice=_KEY),
    Case("fatal", _ANY, "model_not_found", advice=_MODEL),
    Case("fatal", _REQUEST, words=r"model\b.{0,200}\b(not found|not exist)", advice=_MODEL),
    Case("fatal", _REQUEST, words=r"(invalid|unknown|no such|not a valid) model", advice=_MODEL),
    Case("fatal", {*range(300, 400), 404, 405}, advice=_ADDRESS),
    # The server
    Case("down", {408, 409, 425, *range(500, 1000)}),
    Case("junk", range(300)),
    # The model's settings
    *(
        Case("fatal", _BAD_REQUEST, words=words, advice=advice)
        for words, advice in {
            r"tool.choice|\btools\b": 'Set pick = "json" or "text" for this driver. An agent needs a model with tools.',
            r"response_format|json_schema": 'Set pick = "tool_call" or "text" for this driver.',
            r"use .?max_completion_tokens": 'Set max_tokens_field = "max_completion_tokens" for this endpoint.',
            r"max_tokens|max_completion_tokens": _CAP,
            r"temperature": 'Set temperature = "omit" for this model.',
            r"(unsupported|unrecognized|unknown)\W?\w* ?(param|request argument|field)": "Remove that setting.",
        }.items()
    ),
    Case("rejected", _ANY),
)
