"""A store gets along with imports, signals, finalizers and the end of the interpreter."""

import gc

import pytest

import rstream
from support.interpreter import run_python
from support.streams import entry, fill
from support.waiting import PATIENCE, in_thread, wait_until


@pytest.fixture(params=["memory", "disk"])
def path(request, tmp_path):
    return ":memory:" if request.param == "memory" else str(tmp_path)


def test_importing_and_using_a_store_loads_nothing_heavy():
    loaded = run_python("""
        before = set(sys.modules)
        import rstream

        store = rstream.open()
        store.xadd("s", {"n": 1, "x": 1.5})
        store.xrange("s")
        store.expire("s", 10)
        print(*set(sys.modules) - before)
    """)
    assert not {"redis", "numpy", "typing", "datetime", "asyncio"} & set(loaded.split())


def test_ctrl_c_ends_a_wait_promptly_and_leaves_the_store_usable(path):
    program = """
        import os, signal, threading, time
        import rstream

        signal.signal(signal.SIGINT, signal.default_int_handler)
        store = rstream.open(sys.argv[1])
        start = time.monotonic()
        try:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            store.xread({"s": "$"}, block=0)
        except KeyboardInterrupt:
            print(time.monotonic() - start)
        assert store.xadd("s", {"f": "v"}, id="1-0") == b"1-0"
    """
    assert float(run_python(program, path)) < 2


def test_signal_handler_may_write_to_the_store_that_is_being_waited_on(path):
    program = """
        import signal
        import rstream

        store = rstream.open(sys.argv[1])
        signal.signal(signal.SIGALRM, lambda *_: store.xadd("s", {"f": "v"}, id="1-0"))
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        assert store.xread({"s": "0"}, block=0) == [[b"s", [(b"1-0", {b"f": b"v"})]]]
    """
    run_python(program, path)


def test_finalizers_may_use_and_close_stores_in_the_middle_of_a_call(path):
    program = """
        import gc
        import rstream

        store = rstream.open(sys.argv[1], sync="never")
        rows = [{b"n": b"%d" % n} for n in range(50)]

        class Garbage:
            def __init__(self):
                self.cycle, self.other_store = self, rstream.open()

            def __del__(self):
                store.delete("s")
                store.xadd("finalized", {"f": "v"})
                self.other_store.close()

        for round in range(100):
            gc.disable()
            for row in rows:
                store.xadd("s", row)
            Garbage()
            gc.set_threshold(1 + round)  # so that each round collects at another point
            gc.enable()
            assert [fields for _, fields in store.xrange("s")] in (rows, [])
            gc.collect(0)
        gc.collect()
        assert store.xlen("finalized") == 100
    """
    run_python(program, path)


def test_interpreter_exits_cleanly_with_a_store_open_and_a_reader_waiting(path):
    program = """
        import threading
        import rstream

        store = rstream.open(sys.argv[1], sync="everysec")
        store.xgroup_create("s", "g", mkstream=True)
        arguments = ("g", "ann", {"s": ">"}, None, 0)
        threading.Thread(target=store.xreadgroup, args=arguments, daemon=True).start()
        while not store.xinfo_consumers("s", "g"):
            pass
    """
    run_python(program, path)


def test_store_that_is_dropped_without_close_can_be_opened_again(tmp_path):
    fill(rstream.open(tmp_path, sync="never"), 1)
    gc.collect()
    with rstream.open(tmp_path) as store:
        assert store.xrange("s") == [entry(1)]


def test_closing_under_busy_threads_stops_each_with_an_error(any_store):
    def work():
        while True:
            any_store.xadd("s", {"f": "v"}, maxlen=2000)
            any_store.xrange("s")

    workers = [in_thread(work) for _ in range(3)]
    wait_until(lambda: any_store.xlen("s") > 100)
    any_store.close()
    for worker in workers:
        with pytest.raises(rstream.StorageError, match="closed"):
            worker.result(PATIENCE)


def test_store_works_in_a_thread_with_the_small_stack_that_musl_gives(path):
    program = """
        import threading
        import numpy
        import rstream

        def work():
            rows = [
                {"n": n, "price": n / 4 if n % 50 else "n/a", "kind": f"k{n % 3}", "note": "x" * n}
                for n in range(3000)
            ]
            with rstream.open(sys.argv[1], sync="never") as store:
                store.xadd_many("s", rows)
                store.xadd_columns("t", {"x": numpy.arange(3000) / 8})
                store.xgroup_create("s", "g", id="0")
                batch = store.xreadgroup_columns("g", "ann", "s", count=3000)
                assert store.xack("s", "g", batch.ids) == 3000
                found = store.xrange("s", where={"price": "n/a", "kind": "k0"})
                assert store.xdel("s", *(id for id, _ in found)) == 20
                print(len(store.xrange_columns("s", where={"kind": "k1"})["price"]))

        threading.stack_size(128 * 1024)
        threading.Thread(target=work).start()
    """
    assert run_python(program, path) == "1000"
