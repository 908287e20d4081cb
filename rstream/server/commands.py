"""The commands that are about a connection or the server, and not about the store.

They run outside the store's locks, so they cannot be part of a transaction.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, TypeVar

from rstream._engine.dialogue import store_commands
from rstream._engine.peer_replies import Refusal, Reply, Status
from rstream.server.catalogue import Catalogue

if TYPE_CHECKING:
    from rstream.server.peer import Peer

    _Rule = Callable[[Peer, list[str]], Reply]  # is given the words after the command's name

_SomeRule = TypeVar("_SomeRule", bound="_Rule")

_REDIS_VERSION = "8.10.0"
_LONGEST_ECHO = 128  # of a client's word in an error
_LONGEST_LABEL = 1024
_MOST_WORDS = 1024  # since each may cost a large reply, and time on the loop
_FOR_STRANGERS = {"auth", "hello", "quit", "reset"}
_ACT_AT_ONCE = {"quit", "reset"}  # even inside MULTI


@dataclass(frozen=True, slots=True)
class _Command:
    arity: int  # as in Redis: counts the name, and is negative for "at least"
    rule: _Rule | None  # None for a family that needs a subcommand


_COMMANDS = {"client": _Command(-2, None), "config": _Command(-2, None)}
_FAMILIES = {"client", "command", "config"}


def _command(name: str, arity: int) -> Callable[[_SomeRule], _SomeRule]:
    def define(rule: _SomeRule) -> _SomeRule:
        _COMMANDS[name] = _Command(arity, rule)
        return rule

    return define


def is_known(name: bytes) -> bool:
    return b"|" not in name and name.decode("latin-1").lower() in _COMMANDS


def execute(peer: Peer, arguments: list[bytes], *, in_transaction: bool) -> Reply:
    if len(arguments) > _MOST_WORDS:
        raise Refusal(f"ERR a connection command is past the limit of {_MOST_WORDS} words")
    words = [argument.decode("latin-1") for argument in arguments]  # which loses no byte
    name = words.pop(0).lower()
    if not peer.authenticated and name not in _FOR_STRANGERS:
        raise Refusal("NOAUTH Authentication required.")
    if name in _FAMILIES and words:
        family, word = name, words.pop(0)
        name = f"{family}|{word.lower()}"
        if name not in _COMMANDS:
            raise Refusal(f"ERR unknown subcommand {_quote(word)}. Try {family.upper()} HELP.")
    arity, rule = _COMMANDS[name].arity, _COMMANDS[name].rule
    if rule is None or (len(arguments) < -arity if arity < 0 else len(arguments) != arity):
        raise Refusal(f"ERR wrong number of arguments for '{name}' command")
    if in_transaction and name not in _ACT_AT_ONCE:
        raise Refusal("ERR Command not allowed inside a transaction")
    return rule(peer, words)


def _quote(word: str) -> str:
    return f"'{word[:_LONGEST_ECHO]}'"


def _integer(word: str, refusal: str = "ERR value is not an integer or out of range") -> int:
    if not re.fullmatch(r"0|-?[1-9][0-9]{0,18}", word) or not -(2**63) <= int(word) < 2**63:
        raise Refusal(refusal)
    return int(word)


def _label(word: str, what: str) -> str:
    """Check a word that CLIENT LIST will show."""
    if not re.fullmatch(r"[!-~]*", word):
        raise Refusal(f"ERR {what} cannot contain spaces, newlines or special characters.")
    if len(word) > _LONGEST_LABEL:
        raise Refusal(f"ERR {what} cannot be longer than {_LONGEST_LABEL} characters.")
    return word


def _help(family: str) -> Reply:
    words = sorted(name.partition("|")[2] for name in _COMMANDS if name.startswith(f"{family}|"))
    heading = f"{family.upper()} <subcommand> [<argument> ...], where the subcommand is one of:"
    return [heading, *map(str.upper, words)]


# ---- The connection ----


@_command("hello", -1)
def _hello(peer: Peer, words: list[str]) -> Reply:
    """HELLO [version [AUTH user password] [SETNAME name]]"""
    protocol, name, credentials = peer.protocol, peer.name, None
    if words:
        protocol = _integer(words[0], "ERR Protocol version is not an integer or out of range")
    if protocol not in (2, 3):
        raise Refusal("NOPROTO unsupported protocol version")
    at = 1
    while at < len(words):
        if words[at].lower() == "auth" and at + 2 < len(words):
            credentials = words[at + 1], words[at + 2]
            at += 3
        elif words[at].lower() == "setname" and at + 1 < len(words):
            name = _label(words[at + 1], "Client names")
            at += 2
        else:
            raise Refusal(f"ERR Syntax error in HELLO option {_quote(words[at])}")
    if credentials:
        _authenticate(peer, *credentials)
    if not peer.authenticated:
        raise Refusal(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the "
            "HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and "
            "select the RESP protocol version at the same time"
        )
    peer.protocol, peer.name = protocol, name
    return {
        "server": "redis",
        "version": _REDIS_VERSION,
        "proto": protocol,
        "id": peer.id,
        "mode": "standalone",
        "role": "master",
        "modules": [],
    }


@_command("auth", -2)
def _auth(peer: Peer, words: list[str]) -> Reply:
    """AUTH [user] password"""
    if len(words) > 2:
        raise Refusal("ERR syntax error")
    if len(words) == 1 and not peer.service.has_password:
        raise Refusal(
            "ERR AUTH <password> called without any password configured for the default user. "
            "Are you sure your configuration is correct?"
        )
    _authenticate(peer, words[0] if len(words) == 2 else "default", words[-1])
    return Status.OK


def _authenticate(peer: Peer, user: str, password: str) -> None:
    if not peer.service.accepts(password.encode("latin-1")) or user != "default":
        raise Refusal("WRONGPASS invalid username-password pair or user is disabled.")
    peer.authenticated = peer.has_given_password = True


@_command("select", 2)
def _select(peer: Peer, words: list[str]) -> Reply:
    if _integer(words[0]) != 0:
        raise Refusal("ERR DB index is out of range")
    return Status.OK


@_command("reset", 1)
def _reset(peer: Peer, words: list[str]) -> Reply:
    peer.protocol, peer.name = 2, ""
    peer.authenticated = not peer.service.has_password
    return Status.RESET


@_command("quit", -1)
def _quit(peer: Peer, words: list[str]) -> Reply:
    peer.has_quit = True
    return Status.OK


# ---- CLIENT ----


@_command("client|id", 2)
def _client_id(peer: Peer, words: list[str]) -> Reply:
    return peer.id


@_command("client|setname", 3)
def _client_setname(peer: Peer, words: list[str]) -> Reply:
    peer.name = _label(words[0], "Client names")
    return Status.OK


@_command("client|getname", 2)
def _client_getname(peer: Peer, words: list[str]) -> Reply:
    return peer.name or None


@_command("client|setinfo", 4)
def _client_setinfo(peer: Peer, words: list[str]) -> Reply:
    attribute, value = words
    if attribute.lower() == "lib-name":
        peer.library = _label(value, "lib-name")
    elif attribute.lower() == "lib-ver":
        peer.library_version = _label(value, "lib-ver")
    else:
        raise Refusal(f"ERR Unrecognized option {_quote(attribute)}")
    return Status.OK


@_command("client|info", 2)
def _client_info(peer: Peer, words: list[str]) -> Reply:
    return _describe(peer)


@_command("client|list", -2)
def _client_list(peer: Peer, words: list[str]) -> Reply:
    """CLIENT LIST [TYPE type | ID id...]"""
    peers = list(peer.service.peers.values())
    if len(words) == 2 and words[0].lower() == "type":
        if words[1].lower() not in ("normal", "master", "replica", "slave", "pubsub"):
            raise Refusal(f"ERR Unknown client type {_quote(words[1])}")
        peers = peers if words[1].lower() == "normal" else []
    elif len(words) >= 2 and words[0].lower() == "id":
        ids = {_integer(word, "ERR Invalid client ID") for word in words[1:]}
        peers = [each for each in peers if each.id in ids]
    elif words:
        raise Refusal("ERR syntax error")
    return "".join(map(_describe, peers))


def _describe(peer: Peer) -> str:
    return (
        f"id={peer.id} addr={peer.address} laddr={peer.local_address} name={peer.name} "
        f"age={int(time.monotonic() - peer.since)} flags={'b' if peer.is_blocked else 'N'} db=0 "
        f"user=default resp={peer.protocol} lib-name={peer.library} "
        f"lib-ver={peer.library_version}\n"
    )


@_command("client|unblock", -3)
def _client_unblock(peer: Peer, words: list[str]) -> Reply:
    """CLIENT UNBLOCK id [TIMEOUT | ERROR]"""
    if len(words) > 2:
        raise Refusal("ERR syntax error")
    reason = words[1].lower() if len(words) == 2 else "timeout"
    if reason not in ("timeout", "error"):
        raise Refusal("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
    other = peer.service.peers.get(_integer(words[0]))
    line = other.line if other else None  # read once, since its thread may be hanging up
    return int(line is not None and line.unblock(reason == "error"))


@_command("client|help", 2)
def _client_help(peer: Peer, words: list[str]) -> Reply:
    return _help("client")


# ---- CONFIG ----


@_command("config|get", -3)
def _config_get(peer: Peer, words: list[str]) -> Reply:
    """The settings that have a namesake in Redis."""
    service = peer.service
    sync = service.store._sync_mode
    settings = {
        "appendfsync": sync if sync in ("always", "everysec") else "no",
        "appendonly": "no" if sync == "memory" else "yes",
        "client-query-buffer-limit": service.limits.max_request,
        "databases": 1,
        "maxclients": service.limits.max_clients,
        "maxmemory": 0,
        "maxmemory-policy": "noeviction",
        "port": service.port,
        "proto-max-bulk-len": service.limits.max_request,
        "save": "",
        "timeout": 0,
    }
    patterns = [word.lower() for word in words if len(word) <= _LONGEST_ECHO]
    return {
        name: str(value)
        for name, value in settings.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }


@_command("config|help", 2)
def _config_help(peer: Peer, words: list[str]) -> Reply:
    return _help("config")


# ---- COMMAND ----


@_command("command", -1)
@_command("command|info", -2)
def _command_info(peer: Peer, words: list[str]) -> Reply:
    return [_CATALOGUE.describe(word.lower()) for word in words or _CATALOGUE.commands]


@_command("command|count", 2)
def _command_count(peer: Peer, words: list[str]) -> Reply:
    return len(_CATALOGUE.commands)


@_command("command|list", 2)
def _command_list(peer: Peer, words: list[str]) -> Reply:
    return _CATALOGUE.names


@_command("command|docs", -2)
def _command_docs(peer: Peer, words: list[str]) -> Reply:
    return {}


@_command("command|help", 2)
def _command_help(peer: Peer, words: list[str]) -> Reply:
    return _help("command")


_CATALOGUE = Catalogue(
    store_commands(), {name: command.arity for name, command in _COMMANDS.items()}
)
