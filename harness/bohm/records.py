"""What a study or a proxy stores. Each record is a row of the table that it names; see store/columns.toml."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, dataclass_transform

Origin = Literal["study", "import", "proxy"]
RouteKind = Literal["deployed", "subset"]

RECORDS: dict[str, type["Record"]] = {}


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def repeated(id: str, repeat: int) -> str:
    """The id of a call, answer or route in a later repeat. Merging can work it out without knowing the request.

    >>> repeated("9f", 0), repeated("9f", 2)
    ('9f', '9f.2')
    """
    return f"{id}.{repeat}" if repeat else id


class Record:
    __slots__ = ()
    table: ClassVar[str]
    # How the journal's lines are checked on their way into the database.
    __pydantic_config__: ClassVar[dict[str, object]] = {"extra": "forbid", "strict": True}


Keep = Callable[[Record], None]  # stores a record


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def row_of(table: str) -> Callable[[Any], Any]:
    def register(kind: type[Record]) -> type[Record]:
        kind.table = table
        RECORDS[table] = dataclass(frozen=True, slots=True, kw_only=True)(kind)
        return RECORDS[table]

    return register


@dataclass(frozen=True, slots=True)
class Billed:
    """Tokens by the rate that each is billed at. One in a batch counts as half."""

    input: float
    cached_input: float
    cache_write: float
    output: float
    listed: float | None = None  # their cost by the provider's list of prices at the time


@row_of("route_log")
class Route(Record):
    """What a driver did with one problem and one menu. It takes its outcome from the answer that it names, if any."""

    route_id: str
    config_id: str
    problem: str
    problem_key: str | None = None
    context: str | None = None
    kind: RouteKind
    repeat: int = 0
    sequence: int
    menu: list[str] | None
    tool: str | None = None
    propensity: float | None = None
    needed: list[str] | None = None  # of an agent: the tools without which it might have gone otherwise
    answer_id: str | None = None
    passed: bool | None = None
    score: float | None = None
    status: str | None = None
    session: str | None = None
    text: str | None = None
    call_ids: list[str] | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    billed: Billed | None = None  # where not all tokens are at the study's plain rates
    cost: float | None = None  # where it was reported, and does not follow from a price
    latency: float | None = None
    model: str | None = None  # of a proxy: the one that was asked last
    marks: list[int] | None = None  # of a proxy: the hashes by which the next turn of its conversation is known
    charged: dict[str, float] | None = None  # of a proxy: the calls, tokens and money that the budget counts
    time: datetime = field(default_factory=now)


@row_of("step_log")
class Step(Record):
    """One tool call of a route. Its tokens and cost are its own: a sub-agent's tools have steps of their own."""

    route_id: str
    config_id: str
    step: int
    agent: str
    tool: str
    player: str | None  # the cell's tool that the call counts for
    error: bool
    arguments: str | None = None
    result: str | None = None
    call_ids: list[str] | None = None
    endpoint: str | None = None
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    billed: Billed | None = None
    cost: float | None = None
    latency: float | None = None
    time: datetime = field(default_factory=now)


@row_of("answer_log")
class Answer(Record):
    """A graded reply of a tool, or of an agent at the end of its route."""

    answer_id: str
    tool_id: str
    problem_key: str
    repeat: int = 0
    passed: bool
    score: float | None = None
    status: str
    reason: str | None = None
    response: str | None = None
    reasoning: str | None = None
    extracted: str | None = None
    key_passed: bool | None = None  # of a judged answer: its grade by the key
    call_id: str | None = None
    later_call_ids: list[str] | None = None  # the follow-up for the answer alone, and the judge
    endpoint: str | None = None
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    billed: Billed | None = None
    cost: float | None = None
    latency: float | None = None
    time: datetime = field(default_factory=now)


@row_of("call_log")
class Call(Record):
    """A request and its reply, as sent and as received."""

    call_id: str
    study: str
    role: str
    actor: str
    benchmark: str
    problem: str
    endpoint: str | None
    model: str
    request: str
    reply: str
    status: str
    served_model: str | None
    fingerprint: str | None
    prompt_tokens: int | None
    completion_tokens: int | None
    billed: Billed | None = None
    batch: str | None = None
    cost: float | None = None
    latency: float | None
    attempts: int
    follows_up: bool | None = None  # whether its conversation may be taken up again; not so in format 1
    time: datetime = field(default_factory=now)


@row_of("attempt_log")
class FailedAttempt(Record):
    call_id: str
    study: str
    role: str
    actor: str
    endpoint: str
    model: str
    reason: str
    prompt_tokens: int | None
    completion_tokens: int | None
    billed: Billed | None = None
    batch: str | None = None
    time: datetime = field(default_factory=now)


@row_of("hold_log")
class Hold(Record):
    """The most that a run or a proxy may have spent beyond its stored calls. Its last row stays counted."""

    study: str
    holder: str
    sequence: int
    calls: float
    tokens: float
    money: float


@row_of("batch_log")
class BatchState(Record):
    """Stored before a batch is submitted, again with the server's id for it, and when all its results are stored."""

    batch: str
    study: str
    endpoint: str
    server: str  # the identity of the endpoint's address
    model: str
    file_id: str = ""  # until its file is uploaded
    batch_id: str | None = None
    is_over: bool = False
    time: datetime = field(default_factory=now)


@row_of("batch_line_log")
class BatchLine(Record):
    """A call in a batch, with the most tokens and money that it could take."""

    batch: str
    call_id: str
    role: str
    actor: str
    benchmark: str
    problem: str
    request: str
    max_tokens: int
    tokens: float
    money: float


@row_of("feedback_log")
class Feedback(Record):
    """The outcome of a route, learnt after it was logged."""

    route_id: str
    config_id: str
    score: float
    time: datetime = field(default_factory=now)


@row_of("verdict_log")
class ReadBack(Record):
    route_id: str
    verdict: bool | None
    call_ids: list[str]


@row_of("estimate_log")
class SampledMenus(Record):
    """The end of one problem's sampling: the menus drawn at random and, for a picker, each tool's score."""

    config_id: str
    problem_key: str
    repeat: int = 0
    shapley: list[dict[str, Any]] = field(default_factory=list)  # format 1 stored an estimate in place of the rest
    offered: list[dict[str, Any]] | None = None  # in the order shown
    draws: list[dict[str, Any]] | None = None


@row_of("failure_log")
class Failure(Record):
    """Work whose outcome is unknown. The next run tries it again."""

    work_id: str
    run_id: str
    study: str
    role: str
    actor: str
    benchmark: str
    problem: str
    reason: str
    attempts: int
    time: datetime = field(default_factory=now)


@row_of("runs")
class RunStart(Record):
    run_id: str
    study: str
    version: str
    settings: dict[str, Any]
    time: datetime


@row_of("cell_log")
class CellState(Record):
    config_id: str
    run_id: str
    study: str
    driver: str
    benchmark: str
    origin: Origin = "study"
    active: bool = True
    simulated: bool = False
    is_agent: bool = False
    repeats: int = 1
    learnt_from: int | None = None
    coalitions: str | None = None
    in_order: bool | None = None
    endpoint: str | None = None
    model: str | None = None
    family: str | None = None
    tools: list[dict[str, str | None]] | None = None
    hierarchy: Any = None
    sample: list[str] | None = None
    left_out: list[dict[str, str]] | None = None
    time: datetime


@row_of("problem_log")
class DrawnProblem(Record):
    problem_key: str
    benchmark: str
    problem: str
    first_id: str | None = None  # the id under which its calls are stored, if it has had another since
    context: str | None
    statement: str


@row_of("screen_log")
class Screening(Record):
    problem_key: str
    environment: str
    left_out: str | None = None


@row_of("price_log")
class PriceQuote(Record):
    run_id: str
    study: str
    endpoint: str
    model: str
    input: float | None = None
    output: float | None = None
    cached_input: float | None = None
    cache_write: float | None = None
    provider: str | None = None  # whose list it is from, unless the study gave it
    time: datetime
