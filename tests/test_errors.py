"""Errors have a hierarchy of their own, and are redis-py's too for a program that uses it."""

import errno
import pickle

import pytest
import redis

import rstream
from support.interpreter import run_python
from support.streams import fill

ERRORS = [name for name in rstream.__all__ if name.endswith("Error")]


def test_hierarchy():
    assert all(issubclass(getattr(rstream, name), rstream.Error) for name in ERRORS)
    assert issubclass(rstream.StreamFullError, rstream.ResponseError)
    assert issubclass(rstream.ExecAbortError, rstream.ResponseError)
    assert issubclass(rstream.CorruptionError, rstream.StorageError)
    assert issubclass(rstream.StorageError, OSError)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("XINFO STREAM missing", "ERR", "no such key"),
        ("XGROUP CREATE s g 0", "BUSYGROUP", "BUSYGROUP Consumer Group name already exists"),
        ("XPENDING s h", "NOGROUP", "NOGROUP No such key 's' or consumer group 'h'"),
    ],
)
def test_refusal_reads_as_redis_py_shows_it(client, command, code, message):
    fill(client, 1, group="g")
    with pytest.raises(redis.ResponseError) as caught:
        client.execute_command(*command.split())
    assert str(caught.value) == message
    if isinstance(client, rstream.Store) or redis.VERSION >= (8, 2):  # before, only some had codes
        assert caught.value.status_code == code


def test_refusal_may_quote_a_key_that_is_not_text(store):
    with pytest.raises(rstream.ResponseError, match=r"^NOGROUP"):
        store.xpending(b"\xff%s%n" * 1000, "g")


def test_aborted_transaction_has_its_own_error(store):
    client = store.client()
    client.execute_command("MULTI")
    with pytest.raises(rstream.ResponseError):
        client.execute_command("XLEN")
    with pytest.raises(rstream.ExecAbortError, match=r"^Transaction discarded"):
        client.execute_command("EXEC")


@pytest.mark.parametrize("name", ERRORS)
def test_error_survives_pickling(name):
    error = getattr(rstream, name)("what happened")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), repr(copy)) == (type(error), f"{name}('what happened')")


def test_storage_error_keeps_the_systems_number():
    error = pickle.loads(pickle.dumps(rstream.StorageError(errno.ENOSPC, "no room")))
    assert (error.errno, error.strerror) == (errno.ENOSPC, "no room")
    assert rstream.StorageError("closed").errno is None


def test_errors_become_redis_pys_even_if_it_is_imported_after_the_first_was_raised():
    run_python("""
        import rstream

        try:
            rstream.open().xinfo_stream("missing")
        except rstream.ResponseError:
            assert "redis" not in sys.modules

        import redis.exceptions

        for ours, theirs in [
            (rstream.StreamFullError, redis.ResponseError),
            (rstream.ResponseError, redis.ResponseError),
            (rstream.ExecAbortError, redis.exceptions.ExecAbortError),
            (rstream.DataError, redis.DataError),
            (rstream.WatchError, redis.WatchError),
        ]:
            try:
                raise ours
            except theirs as error:
                assert isinstance(error, rstream.Error)
        assert not isinstance(rstream.DataError(), redis.ResponseError)
    """)
