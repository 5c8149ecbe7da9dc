"""What each body comes to, fresh and read back from the store."""

import json

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply, read_completion
from bohm.endpoints.responses import LONGEST_WAIT, read_response, read_stored, waiting_hint


def completion(content=None, finish="stop", used=10, choice=None, **message):
    usage = None if used is None else {"prompt_tokens": 20, "completion_tokens": used}
    message = {"role": "assistant", "content": content, **message}
    return json.dumps({"choices": [choice or {"message": message, "finish_reason": finish}], "usage": usage})


def error(message, **fields):
    return json.dumps({"error": {"message": message, **fields}})


def wrapped(cause):
    return error("Provider returned error", code=400, metadata={"raw": cause, "provider_name": "Some"})


def call(arguments, name="add", **fields):
    return {"type": "function", "function": {"name": name, "arguments": arguments}, **fields}


GEMINI_LONG = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
OVER_THE_LIMIT = "Request too large for some-model on tokens per min (TPM): Limit 30000, Requested 51000."
CAPPED = "Could not finish the message because max_tokens or model output limit was reached. Use higher max_tokens."

OUTCOMES = [
    (200, completion(""), "ok"),
    (200, completion("4", None, None), "ok"),
    (200, completion(None, "length", None), "truncated"),
    (400, error(CAPPED), "truncated"),
    (400, wrapped(error(CAPPED)), "truncated"),
    (200, completion("Once upon", "content_filter: RECITATION"), "refused"),
    (200, completion(choice={"finish_reason": "content_filter: PROHIBITED_CONTENT"}), "refused"),
    (200, completion(None, "SAFETY", 0), "refused"),
    (200, completion(choice={"finish_reason": "error", "native_finish_reason": "RECITATION"}), "refused"),
    (403, error('some/model requires moderation on Some. Your input was flagged for "violence"'), "refused"),
    (400, error("Invalid prompt: your prompt was flagged as violating our policy", code="invalid_prompt"), "refused"),
    (400, wrapped(error("Filtered", code="content_filter")), "refused"),
    (400, f"[{error(GEMINI_LONG, code=400, status='INVALID_ARGUMENT')}]", "too_long"),
    (400, wrapped(error("prompt is too long: 250000 tokens > 200000 maximum")), "too_long"),
    (400, wrapped(GEMINI_LONG), "too_long"),
    (400, wrapped({"error": {"message": "no", "code": "context_length_exceeded"}}), "too_long"),
    (200, wrapped(error(GEMINI_LONG)), "too_long"),
    (400, error(error(GEMINI_LONG)), "too_long"),
    (400, error("input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000"), "too_long"),
    (400, error("'max_tokens' is too large: maximum context length is 8192, with 8100 input tokens"), "too_long"),
    (413, "The input is too long", "too_long"),
    (500, error("too big", type="exceed_context_size_error"), "too_long"),
    (500, error("error parsing tool call: raw='{\"n\": ', err=unexpected end of JSON input"), "malformed"),
    (500, error("error parsing tool call: raw='my account is blocked: invalid api key'"), "malformed"),
    (400, error("Failed to call a function", code="tool_use_failed"), "malformed"),
    (200, completion(choice={"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}), "malformed"),
]

FAULTS = [
    (200, completion(None, None, 0), "junk", "no finished reply"),
    (200, completion(None, None, None), "junk", "no finished reply"),
    (200, completion("", "stop", 0), "junk", "no finished reply"),
    (200, completion("\n", "", 3), "junk", "no finished reply"),
    (200, completion(None, "tool_calls", tool_calls=[]), "junk", "no finished reply"),
    (200, completion(None, None, reasoning_content="So it must be"), "junk", "no finished reply"),
    (200, completion("The prompt is too long", "abort"), "junk", "no finished reply"),
    (200, "<html>maximum context length</html>", "junk", "no finished reply"),
    (403, error("Your account has been flagged for suspicious activity and is suspended."), "fatal", "account"),
    (403, error("Content policy: this organization was deactivated."), "fatal", "account"),
    (403, error("Suspended account. Your messages were flagged by moderation."), "fatal", "account"),
    (403, error("Flagged as unusual activity"), "fatal", "api_key_env"),
    (403, "<html>Blocked under the content policy of this network</html>", "fatal", "firewall"),
    (400, f"[{error('API key not valid. Please pass a valid API key.')}]", "fatal", "api_key_env"),
    (400, error("API key expired. Please renew the API key."), "fatal", "api_key_env"),
    (400, json.dumps({"code": "Invalid argument", "error": "Incorrect API key provided"}), "fatal", "api_key_env"),
    (400, error("Your credit balance is too low to access the API."), "fatal", "Add credit"),
    (400, error("User location is not supported for the API use."), "fatal", "account"),
    (400, wrapped(error("temperature must be 1")), "fatal", 'temperature must be 1 → Set temperature = "omit"'),
    (400, wrapped(error("Something new")), "rejected", "Provider returned error: Something new"),
    (400, wrapped(error("Slow down", code=429)), "busy", "Slow down"),
    (400, wrapped(error("Overloaded", type="overloaded_error")), "busy", "Overloaded"),
    (429, error(OVER_THE_LIMIT, code="rate_limit_exceeded"), "rejected", "Limit 30000"),
    (413, error(f"{OVER_THE_LIMIT} See /settings/billing", code="rate_limit_exceeded"), "rejected", "Limit 30000"),
    (429, error("You exceeded your current quota, please check your plan and billing details."), "busy", "quota"),
    (400, error("`max_tokens` is too large: the maximum is 2048"), "fatal", "Lower max_tokens"),
    (400, error("max_tokens exceeds the model's context window"), "fatal", "Lower max_tokens"),
    (500, error("Failed to allocate: the context size exceeded the memory"), "down", "allocate"),
    (422, json.dumps({"detail": [{"msg": "Odd", "input": "Is the prompt is too long right?"}]}), "rejected", "Odd"),
]


@pytest.mark.parametrize(("http", "raw", "status"), OUTCOMES)
def test_outcome_of_the_problem_has_its_own_status_and_reads_back_the_same(http, raw, status):
    reply = read_response(http, raw, {}, 100)
    assert reply.status == status and read_stored(raw, status) == reply


@pytest.mark.parametrize(("http", "raw", "kind", "said"), FAULTS)
def test_anything_doubtful_is_a_fault_that_names_its_cause(http, raw, kind, said):
    fault = read_response(http, raw, {}, 100)
    assert fault.kind == kind and said in fault.message


@pytest.mark.parametrize(("http", "raw"), [(http, raw) for http, raw, *_ in FAULTS if http in (200, 403)])
def test_fault_that_was_once_stored_as_a_fail_is_no_reply(http, raw):
    assert read_stored(raw, "ok" if http == 200 else "refused") is None


def test_tokens_of_a_reply_that_the_server_kept_back_are_unknown():
    assert read_response(400, error(CAPPED), {}).completion_tokens is None


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_is_the_reply_only_when_it_is_all_and_finished(field):
    def text(*parts, **message):
        return read_completion(completion(*parts, **message, **{field: "Answer: 4"})).text

    assert text("") == text(None, "stop", None) == text("\n\n") == "Answer: 4"
    assert (text("5"), text("", "length"), text("", tool_calls=[call("{}")])) == ("5", "", "")


def test_message_goes_back_with_all_that_the_server_put_in_it():
    signed = call('{"n": ', id="c1", extra_content={"google": {"thought_signature": "abc"}})
    raw = completion(None, "tool_calls", tool_calls=[signed], reasoning_details=[{"data": "x"}], novel=1)
    reply = read_completion(raw)
    assert reply.message == json.loads(raw)["choices"][0]["message"]
    assert [(c.id, c.name, c.arguments) for c in reply.tool_calls] == [("c1", "add", '{"n": ')]


def test_calls_with_no_id_or_the_same_id_get_their_own():
    raw = completion(tool_calls=[call("{}"), call("{}", id=""), call("{}", id="x"), call("{}", id="x")])
    reply = read_completion(raw)
    ids = [c.id for c in reply.tool_calls]
    assert len(set(ids)) == 4 and ids == [c["id"] for c in reply.message["tool_calls"]] and ids[2] == "x"
    assert reply == read_completion(raw)


@pytest.mark.parametrize("layers", range(4))
def test_arguments_are_read_however_often_they_were_encoded(layers):
    given = arguments = {"text": 'é "quoted"\n'}
    for _ in range(layers):
        given = json.dumps(given, indent=1)
    assert json.loads(read_completion(completion(tool_calls=[call(given)])).tool_calls[0].arguments) == arguments


ADD = '{"name": "add", "parameters": {"n": 1}}'


@pytest.mark.parametrize(
    ("content", "count", "rest"),
    [
        (ADD, 1, ""),
        (f"```json\n{ADD}\n```", 1, ""),
        (f"<|python_tag|>{ADD}; {ADD}<|eom_id|>", 2, ""),
        (f"[TOOL_CALLS][{ADD}, {ADD}]", 2, ""),
        (json.dumps(call('{"n": 1}')), 1, ""),
        (f"Let me add.\n<tool_call>\n{ADD}\n</tool_call>\n<tool_call>{ADD}", 2, "Let me add."),
        (f"<think><tool_call>{ADD}</tool_call>?</think>{ADD}", 1, f"<think><tool_call>{ADD}</tool_call>?</think>"),
        (f"<think>Perhaps <tool_call>{ADD}</tool_call></think>It is 4.", 0, None),
        (f"I could have sent {ADD}, but it is 4.", 0, None),
        (ADD.replace("add", "Ada"), 0, None),
        ('{"name": "add"}', 0, None),
    ],
)
def test_calls_written_in_the_content_become_calls_and_other_text_does_not(content, count, rest):
    plain = read_completion(completion(content))
    reply = plain.with_written_calls(["add"])
    assert [(c.name, json.loads(c.arguments)) for c in reply.tool_calls] == [("add", {"n": 1})] * count
    assert [c["id"] for c in reply.message.get("tool_calls", ())] == [c.id for c in reply.tool_calls]
    assert reply.text == reply.message["content"] == (rest if count else content)
    assert plain.with_written_calls([]) == plain and not plain.tool_calls


FIELDS = "choices message content error code usage prompt_tokens tool_calls function id name arguments finish_reason"
words = st.sampled_from(
    ["stop", "length", "429", "\ud83d", '"{', "<tool_call>", "</think>", ADD, GEMINI_LONG, "[" * 2000]
)
texts = st.lists(words | st.text(max_size=3), max_size=3).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*FIELDS.split(), "metadata", "raw", "detail"]), inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=6,
)
calls = values | st.lists(st.builds(call, values, values, id=values), max_size=2)
bodies = (
    values.map(json.dumps)
    | st.text()
    | st.builds(completion, values, words | values, values, tool_calls=st.none() | calls, reasoning=values)
    | st.builds(error, values, code=values)
    | st.builds(wrapped, values)
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(bodies, st.just(200) | st.integers(200, 599), st.text())
def test_any_body_is_a_fault_or_a_reply_that_can_be_stored_sent_and_read_back(body, status, hint):
    outcome = read_response(status, body, {}, 100)
    if isinstance(outcome, Fault):
        assert outcome.message.encode().startswith(b"HTTP ")
    else:
        assert read_stored(body, outcome.status) == outcome
        reply = outcome.with_written_calls(["add"])
        assert orjson.dumps([reply.message, reply.text, reply.reasoning, reply.tool_calls, reply.served_model])
    assert 0 <= (waiting_hint({"retry-after": hint}) or 0) <= LONGEST_WAIT


@pytest.mark.parametrize("depth", [300, 1000, 100_000])
@pytest.mark.parametrize("shape", [completion("@"), completion("4", novel="@"), error("@"), wrapped("@")])
def test_body_nested_past_reason_is_a_fault(shape, depth):
    body = shape.replace('"@"', "[" * depth + "]" * depth)
    assert not isinstance(read_response(200, body, {}), Reply) and read_stored(body, "ok") is None
