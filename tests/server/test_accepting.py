"""Clients that connect at an awkward moment."""

import asyncio
import resource
import socket
import ssl
from contextlib import ExitStack, suppress

import psutil
import pytest

from rstream.server import Limits, Server, Service
from support.loops import on_each_loop, until
from support.waiting import PATIENCE


@pytest.fixture
def service(store):
    return Service(store, limits=Limits(max_clients=2))


async def first_bytes(client):
    client.setblocking(False)
    return await asyncio.wait_for(asyncio.get_running_loop().sock_recv(client, 100), PATIENCE)


@pytest.mark.filterwarnings("error")  # a socket that is left to the collector warns
@pytest.mark.parametrize("turns", range(6))
@pytest.mark.parametrize("uses_tls", [False, True])
@on_each_loop
async def test_client_that_connects_as_the_server_closes_is_hung_up_on(service, uses_tls, turns):
    with socket.socket() as client:
        async with Server(service) as server:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if uses_tls else None
            await server.listen(port=0, tls=tls)
            await asyncio.sleep(0.01)
            client.connect(("127.0.0.1", service.port))
            for _ in range(turns):
                await asyncio.sleep(0)
        with suppress(ConnectionResetError):
            assert await first_bytes(client) == b""
    assert not service.peers


@on_each_loop
async def test_client_is_served_once_there_are_descriptors_again(service):
    async with Server(service) as server:
        await server.listen(port=0)
        with socket.create_connection(("127.0.0.1", service.port)) as client:
            client.sendall(b"PING\r\n")
            limits = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
            try:
                await asyncio.sleep(0.05)
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            assert not service.peers
            assert await first_bytes(client) == b"+PONG\r\n"


@on_each_loop
async def test_closing_hangs_up_though_it_is_cancelled(service):
    server = Server(service)
    await server.listen(port=0)
    with socket.create_connection(("127.0.0.1", service.port)) as client:
        await until(lambda: service.peers)
        closing = asyncio.create_task(server.aclose())
        await asyncio.sleep(0)
        closing.cancel()
        assert await first_bytes(client) == b""


@on_each_loop
async def test_crowd_is_refused_with_few_descriptors(service):
    async with Server(service) as server:
        await server.listen(port=0)
        with ExitStack() as stack:
            address = "127.0.0.1", service.port
            crowd = [stack.enter_context(socket.create_connection(address)) for _ in range(100)]
            count = psutil.Process().num_fds
            most = before = count()
            last_answer = asyncio.create_task(first_bytes(crowd[-1]))
            while not last_answer.done():
                most = max(most, count())
                await asyncio.sleep(0)
            assert last_answer.result() == b"-ERR max number of clients reached\r\n"
            assert most - before <= 12
