"""Opening a store or a Redis deployment by its address."""

import traceback
from pathlib import Path

import pytest
import redis

import rstream
from support.interpreter import run_python
from support.redis_cluster import redis_cluster, redis_sentinel
from support.redis_server import redis_server


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("address", ["events", b"events", Path("redis"), "./at 12:00", ":memory:"])
def test_path_opens_a_store(address, tmp_path):
    with rstream.connect(address, decode_responses=True) as store:
        assert isinstance(store, rstream.Store)
        assert store.xadd("s", {"n": 1}, id="1-0") == "1-0"
    assert len(list(tmp_path.iterdir())) == (address != ":memory:")


@pytest.mark.parametrize(("address", "error"), [(None, TypeError), ("", ValueError)])
def test_unset_address_is_refused(address, error):
    with pytest.raises(error, match="path must name a directory"):
        rstream.connect(address)


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        ("reddis://:SECRET@host", "starts with none of redis://"),
        ("redis:/:SECRET@host", "starts with none of"),
        ("redis//host", "starts with none of"),
        (" redis://host", "starts with none of"),
        (Path("redis://host"), "starts with none of"),
        ("user:SECRET@host:6379", "starts with none of"),
        (":memory", "starts with none of"),
        ("redis://:SECRET/1@host", "percent-encode"),
        ("redis://:SECRET?1@host", "percent-encode"),
        ("redis://:SECRET#1@host", "percent-encode"),
        ("redis://:[SECRET]@[host", "percent-encode|host:port"),
        ("redis://user:SECRET", "host:port"),
        ("redis://", "host:port"),
        ("redis://:SECRET@a,b", "several hosts"),
        ("redis://:SECRET@host/one", "must be a number"),
        ("redis://:SECRET@host?socket_timeout=soon", "socket_timeout"),
        ("unix://:SECRET@run/redis.sock", "absolute path"),
        ("redis+cluster://:SECRET@host/1", "only database 0"),
        ("redis+sentinel://:SECRET@host", "name the service"),
    ],
)
def test_mistyped_url_creates_nothing_and_keeps_its_password(address, complaint, tmp_path):
    with pytest.raises(ValueError, match=complaint) as raised:
        rstream.connect(address)
    assert "SECRET" not in "".join(traceback.format_exception(raised.value))
    assert list(tmp_path.iterdir()) == []


def test_only_a_url_needs_redis_py():
    complaint = run_python("""
        sys.modules["redis"] = None
        import rstream
        rstream.connect(":memory:").ping()
        try:
            rstream.connect("unix:///nowhere")
        except ImportError as error:
            print(error)
    """)
    assert complaint == "a unix:// URL needs redis-py: run `pip install redis`"


@pytest.mark.usefixtures("server")
def test_url_gives_password_database_and_options():
    with redis_server("--requirepass", "a/b@c") as server:
        url = f"unix://:a%2Fb%40c@{server.socket_path}?db=3&client_name=ann"
        with rstream.connect(url, decode_responses=True) as client:
            about = client.client_info()
    assert (about["db"], about["name"]) == (3, "ann")


def test_command_that_timed_out_is_not_sent_again(server, oracle):
    oracle.config_resetstat()
    with rstream.connect(f"unix://{server.socket_path}?socket_timeout=0.5") as client:
        with pytest.raises(redis.TimeoutError):
            client.xread({"s": "$"}, block=0)
        assert client.ping()
    assert oracle.info("commandstats")["cmdstat_xread"]["calls"] == 1


@pytest.mark.usefixtures("server")
def test_cluster_url_reaches_every_node():
    with redis_cluster() as cluster, rstream.connect(cluster.url) as client:
        for key in range(30):
            client.xadd(f"s{key}", {"n": key})
        sizes = [node.ask("DBSIZE") for node in cluster.nodes]
    assert sum(sizes) == 30
    assert all(sizes)


@pytest.mark.usefixtures("server")
def test_sentinel_url_reaches_the_master():
    with redis_sentinel() as setup, rstream.connect(f"{setup.url}/2") as client:
        client.xadd("s", {"n": 1})
        with rstream.connect(f"redis://127.0.0.1:{setup.master.port}/2") as master:
            assert master.xlen("s") == 1
