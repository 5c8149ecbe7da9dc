"""What calls cost, and a budget that a kill or an outage cannot get past."""

import asyncio
import socket
import subprocess
import sys

import pytest
from genai_prices import Usage, calc_price

from bohm.endpoints.prices import tariff_of
from bohm.endpoints.replies import Reply, without_completion
from bohm.endpoints.settings import EndpointSettings
from bohm.errors import BohmError
from bohm.study.checking import check
from bohm.study.planning import plan
from bohm.study.running import run
from proxied import eventually
from scripted import priced, rows, says, usual_text, write_toml

TOTALS = """SELECT (SELECT sum(cost) FROM calls), (SELECT sum(cost) FROM costs),
                   (SELECT sum(cost) FROM routes) + (SELECT sum(cost) FROM answers)"""


def with_a_cache(body, _):
    return says(usual_text(body), cached=(60, 30))


def tariff(url, model="gpt-4o-mini", **settings):
    return tariff_of("main", EndpointSettings(base_url=url, **settings), model, None)


def test_cached_and_written_tokens_have_their_own_rates_which_follow_the_latest_price(study, server, db):
    server.script = with_a_cache
    assert run(priced(study()), db).cost == pytest.approx(32 * 0.12)
    settings = priced(study(problems=5, budget={"money": 100}), cached_input=100, cache_write=1250)
    each = (10 * 1000 + 60 * 100 + 30 * 1250 + 10 * 2000) / 1e6
    assert run(settings, db).cost == pytest.approx(8 * each)
    assert rows(db, TOTALS)[0] == pytest.approx([40 * each] * 3)
    assert plan(settings, db).notes[-1] == f"Budget of 100.0 in money: {40 * each:g} spent."


@pytest.mark.parametrize(
    ("usage", "parts"),
    [
        ('"prompt_cache_hit_tokens": 4', (4, 0)),
        ('"cache_read_input_tokens": 4, "cache_creation_input_tokens": 5', (4, 5)),
        ('"prompt_tokens_details": {"cached_tokens": 8, "cache_write_tokens": 8}', (8, 2)),
        ('"prompt_tokens_details": {"cached_tokens": null}, "cached_tokens": -1', (0, 0)),
    ],
)
def test_cache_counts_are_read_in_each_dialect_and_never_exceed_the_prompt(usage, parts):
    reply = without_completion(f'{{"usage": {{"prompt_tokens": 10, {usage}}}}}')
    assert (reply.cached_tokens, reply.cache_write_tokens) == parts


def test_a_known_model_costs_what_its_providers_list_says_until_the_study_gives_a_price(study, server, db):
    server.script = with_a_cache
    settings = study(tools=["gpt-4o-mini"], endpoint={"provider": "openai"}, budget={"money": 1})
    settings["drivers"]["one"]["model"] = "gpt-5.6"
    settings["tools"]["gpt-4o-mini"]["model"] = "gpt-5.6"
    usage = Usage(input_tokens=100, cache_read_tokens=60, cache_write_tokens=30, output_tokens=10)
    listed = 4 * float(calc_price(usage, "gpt-5.6", provider_id="openai").total_price)
    assert "from OpenAI's list" in plan(settings, db).notes[0]
    assert any("from OpenAI's list" in found.detail for found in check(settings).findings)
    assert [run(settings, db).cost, *rows(db, TOTALS)[0]] == pytest.approx([listed] * 4)
    settings["drivers"]["one"]["price"] = {"input": 1, "output": 2}
    assert run(settings, db).calls == 0 and rows(db, TOTALS)[0] == pytest.approx([4 * 120e-6] * 3)


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:11434/v1",
        "https://gateway.example/v1",
        "https://api.openai.com.example/v1",
        "https://gateway.example/https://api.openai.com/v1",
        "https://mine--vllm.modal.run/v1",
    ],
)
def test_another_server_never_gets_a_providers_price_by_a_models_name(url):
    assert [tariff(url, model).price for model in ("gpt-4o-mini", "gpt-oss-120b", "zai-org/GLM-5")] == [None] * 3


def test_a_provider_is_known_by_its_address_and_a_model_without_rates_is_not_free():
    assert tariff("https://api.openai.com/v1").price.input > 0
    assert tariff("https://mine.openai.azure.com/openai/v1").price.input > 0
    assert [tariff("https://api.openai.com/v1", model).price for model in ("mine", "whisper-1")] == [None, None]
    with pytest.raises(BohmError, match="Did you mean 'openai'"):
        tariff("http://localhost/v1", provider="opnai")


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("tier", [None, "priority", "flex"])
@pytest.mark.parametrize("size", [1000, 300_000])
def test_what_is_held_covers_long_prompts_cache_writes_and_dearer_tiers(batch, tier, size):
    listed = tariff("https://api.openai.com/v1", "gpt-5.6", batch=batch)
    reply = Reply("", prompt_tokens=size, completion_tokens=50, cache_write_tokens=size, service_tier=tier)
    context = {"processing": "batch"} if batch else {"service_tier": tier or "default"}
    usage = Usage(input_tokens=size, cache_write_tokens=size, output_tokens=50)
    expected = float(calc_price(usage, "gpt-5.6", provider_id="openai", price_context=context).total_price)
    assert listed.cost(listed.billed(reply, batch).bill) == expected <= listed.most(size, 50, tier, batch).money


def test_plan_names_the_budget_that_leaves_room_for_what_calls_set_aside(study, db):
    def cautions(money, **endpoint):
        settings = priced(study(tools="a", budget={"money": money}, endpoint=endpoint), cached_input=100)
        settings["tools"]["a"]["max_tokens"] = 5000
        planned = plan(settings, db)
        assert "read from the cache" in planned.notes[0]
        return planned.cautions

    assert "Set it to 15," in cautions(6)[0] and not cautions(15)
    assert "about 4 or more waves" in (said := cautions(6, batch=True)[0]) and "Set it to 21 " in said
    assert not cautions(21, batch=True)


def test_calls_on_their_way_at_a_kill_stay_counted(study, server, db, tmp_path):
    path = write_toml(tmp_path / "trace.toml", priced(study(budget={"money": 5}, endpoint={"concurrency": 4})))
    server.script = lambda *_: asyncio.sleep(60)
    with subprocess.Popen([sys.executable, "-m", "bohm", "run", path]) as process:
        eventually(lambda: len(server.bodies) == 4)
        process.kill()
    server.script = None
    assert "set aside for calls that a kill" in run(path).problems[0]
    assert 4 < len(server.bodies) <= 5 / 0.12 - 4


def test_calls_that_time_out_may_have_been_billed_and_refused_connections_were_not(study, server, db, quick_retries):
    server.script = lambda *_: asyncio.sleep(60)
    for _ in range(2):
        run(priced(study(budget={"money": 2}, endpoint={"timeout": 0.2})), db)
    assert 0 < len(server.bodies) <= 2 / 0.3
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        endpoint = {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "retries": 0}
        run(settings := priced(study(name="other", budget={"money": 2}, endpoint=endpoint)), db)
    assert plan(settings, db).notes[-1].endswith(": 0 spent.")
