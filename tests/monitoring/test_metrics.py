"""The collector, `rstream metrics` and the alert rules."""

import gzip
import re
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import rstream.asyncio
from rstream.monitoring import Collector, Sampler, screen
from rstream.monitoring.collector import exposition
from rstream.monitoring.names import as_text
from support.cli import output_of, run_rstream, running_rstream
from support.prerequisites import NO_PROMTOOL, require
from support.waiting import PATIENCE

ODD_NAMES = [
    b"",
    b"\xff",
    b"\\xff",
    "ÿ".encode(),
    b'a"b\n} 1\n',
    b"\x1b[2J",
    "\x85".encode(),
    b"\x85",
]


def parse(text):
    """Map each series to its value. A key is its name, then its labels' values by label."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def scrape(store, **options):
    registry = CollectorRegistry()
    registry.register(Collector(store, **options))
    return generate_latest(registry).decode()


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return parse(response.read().decode())


def fall_behind(client):
    for _ in range(5):
        client.xadd("orders", {"f": 1})
    client.xadd("orders:dead", {"f": 1})
    client.xgroup_create("orders", "billing", id="0")
    ((_, entries),) = client.xreadgroup("billing", "c1", {"orders": ">"}, count=2)
    client.xclaim("orders", "billing", "c1", 0, [entries[0][0]], idle=70_000)


@pytest.fixture
def promtool():
    require(shutil.which("promtool"), NO_PROMTOOL)

    def run(*arguments, **options):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_command_prints_every_figure_of_a_store_in_use(open_store, store_path):
    store = open_store(store_path)
    fall_behind(store)
    store.xadd_delayed("orders", {"f": 1}, delay=900)
    found = parse(output_of("metrics", store_path))
    exact = {
        ("rstream_up",): 1,
        ("rstream_stream_length", "orders"): 5,
        ("rstream_stream_entries_added_total", "orders"): 5,
        ("rstream_stream_delayed_entries", "orders"): 1,
        ("rstream_dead_letters", "orders"): 1,
        ("rstream_group_lag", "billing", "orders"): 3,
        ("rstream_group_pending", "billing", "orders"): 2,
        ("rstream_consumer_pending", "c1", "billing", "orders"): 2,
    }
    assert {series: found[series] for series in exact} == exact
    assert found["rstream_stream_bytes", "orders"] > 100
    assert found["rstream_disk_bytes",] > 4096
    assert 0 < found["rstream_group_oldest_pending_age_seconds", "billing", "orders"] < 60
    assert 0 < found["rstream_consumer_idle_seconds", "c1", "billing", "orders"] < 60
    assert (
        70 < found["rstream_consumer_oldest_pending_idle_seconds", "c1", "billing", "orders"] < 130
    )
    assert found["rstream_sync_duration_seconds_count",] == 10  # one for each write above
    assert found["rstream_sync_duration_seconds_bucket", "+Inf"] == 10
    assert found["rstream_sync_duration_seconds_sum",] > 0


def test_command_writes_the_series_that_the_library_would(store, monkeypatch):
    fall_behind(store)
    for name in ODD_NAMES:
        store.xadd(name, {"f": 1})
        store.xgroup_create(name, name + b"%s", id="0")
        store.xreadgroup(name + b"%s", name, {name: ">"})
    sample = Sampler(store).sample()
    monkeypatch.setattr(Sampler, "sample", lambda self: sample)
    text = b"".join(exposition(sample)).decode()
    families = [list(text_string_to_metric_families(each)) for each in (text, scrape(store))]
    assert families[0] == families[1]
    assert len(parse(text)) > 10 * len(ODD_NAMES)


def test_what_redis_cannot_tell_has_no_series(server, oracle):
    fall_behind(oracle)
    text = output_of("metrics", f"unix://{server.socket_path}", "--match", "orders")
    assert parse(text)["rstream_group_lag", "billing", "orders"] == 3
    assert not re.search("delayed|disk|sync|orders:dead", text)


def test_server_is_on_loopback_follows_the_store_and_makes_no_syncs(open_store, store_path):
    store = open_store(store_path, sync="never")
    with running_rstream("metrics", store_path, "--port", 0) as process:
        url = process.stdout.readline().strip()
        sockets = psutil.Process(process.pid).net_connections()
        assert [each.laddr.ip for each in sockets] == ["127.0.0.1"]
        syncs = get(url)["rstream_sync_duration_seconds_count",]
        for length in 1, 2:
            store.xadd("s", {"f": 1})
            assert get(url)["rstream_stream_length", "s"] == length
        assert get(url)["rstream_sync_duration_seconds_count",] == syncs
        asking = Request(url, headers={"Accept-Encoding": "gzip"})
        with build_opener(ProxyHandler({})).open(asking, timeout=PATIENCE) as response:
            assert parse(gzip.decompress(response.read()).decode())["rstream_up",] == 1
        process.terminate()
        assert process.communicate(timeout=PATIENCE) == ("", "")
        assert process.returncode == 0


def test_mistakes_get_a_message_and_create_nothing(open_store, store_path, tmp_path):
    open_store(store_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, code, message in [
            ([tmp_path / "typo"], 1, "no store at"),
            ([f"unix://{tmp_path}/typo", "--port", 0], 1, "typo"),
            ([store_path, "--bind", "127.0.0.1"], 2, "--bind needs --port"),
            ([store_path, "--port", taken.getsockname()[1]], 1, "cannot listen on 127.0.0.1"),
        ]:
            result = run_rstream("metrics", *arguments)
            assert (result.returncode, result.stdout) == (code, "")
            assert message in result.stderr
            assert "Traceback" not in result.stderr
    assert not (tmp_path / "typo").exists()


def test_failed_sample_spares_the_applications_other_metrics(store, caplog):
    registry = CollectorRegistry()
    registry.register(Collector(store))
    Gauge("own", "The application's.", registry=registry).set(7)
    store.close()
    assert parse(generate_latest(registry).decode()) == {("rstream_up",): 0, ("own",): 7}
    assert "the store is closed" in caplog.text


def test_collector_takes_an_asyncio_store():
    awaitable = rstream.asyncio.open(decode_responses=True)
    with awaitable.store as store:
        store.xadd("s", {"f": 1})
        assert parse(scrape(awaitable))["rstream_stream_length", "s"] == 1


@given(st.binary() | st.text().map(str.encode) | st.text("\\xf0\n").map(str.encode))
def test_name_is_printable_and_can_be_read_back_from_its_label(name):
    text = as_text(name)
    assert text.isprintable()
    assert text.encode().decode("unicode_escape").encode("latin-1") == name


def test_odd_names_give_distinct_series_that_promtool_accepts(open_store, store_path, promtool):
    store = open_store(store_path)
    fall_behind(store)
    for name in ODD_NAMES:
        store.xgroup_create(name, name, mkstream=True)
        store.xgroup_createconsumer(name, name, name)
    text = scrape(store)
    assert text.replace("\n", "").isprintable()
    consumers = [series for series in parse(text) if series[0] == "rstream_consumer_pending"]
    assert len(consumers) == len(ODD_NAMES) + 1
    promtool("check", "metrics", input=text)


def test_alerts_fire_when_they_should(promtool, tmp_path):
    (tmp_path / "alerts.yml").write_text(output_of("metrics", "--alert-rules"))
    shutil.copy(Path(__file__).with_name("alert_cases.yml"), tmp_path)
    promtool("check", "rules", "alerts.yml", cwd=tmp_path)
    promtool("test", "rules", "alert_cases.yml", cwd=tmp_path)


def test_alerts_use_metrics_that_exist_and_the_limits_that_top_marks(oracle):
    with oracle.pipeline(transaction=False) as pipeline:
        for _ in range(1100):
            pipeline.xadd("long", {"f": bytes(20_000)})  # so large that fewer are counted
        ids = pipeline.execute()
    oracle.xgroup_create("long", "g", id=ids[1])
    fall_behind(oracle)
    found = parse(scrape(oracle))
    rules = output_of("metrics", "--alert-rules")
    limits = dict(re.findall(r"(rstream_\w+) [>=]+ (\d+)", rules))
    assert set(limits) <= {name for name, *_ in found}
    assert found["rstream_group_lag_at_least", "g", "long"] > screen.HIGH_LAG
    assert set(map(int, limits.values())) == {
        0,
        screen.HIGH_LAG,
        screen.MANY_PENDING,
        screen.LONG_IDLE,
    }
