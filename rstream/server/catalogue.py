"""What COMMAND tells of each command."""

from collections.abc import Iterable, Mapping

from rstream._engine.peer_replies import Reply

_NO_KEYS = (0, 0, 0)
_READS = {"xread", "xreadgroup"}
_ABOUT_NO_KEY = {"ping", "echo", "time", "info", "multi", "exec", "discard", "unwatch"}
_ABOUT_ALL_KEYS = {"keys", "scan", "dbsize", "flushall", "flushdb", "rs.survey", "rs.storage"}

# The positions of the first and last key and the step, where a command does not take just one.
_KEYS = {
    **dict.fromkeys(("del", "unlink", "exists", "watch"), (1, -1, 1)),
    **dict.fromkeys(("rename", "renamenx", "copy"), (1, 2, 1)),
    **dict.fromkeys(_READS | _ABOUT_ALL_KEYS, _NO_KEYS),
}


class Catalogue:
    def __init__(
        self, of_store: Iterable[tuple[str, int, bool]], of_server: Mapping[str, int]
    ) -> None:
        """Take each command's name, its arity and, for the store's, whether it writes."""
        self._arities = dict(of_server)
        self._writes: dict[str, bool] = {}
        for name, arity, writes in of_store:
            self._arities[name] = arity
            if name not in _ABOUT_NO_KEY and not name.endswith("|help"):
                self._writes[name] = writes
        self.names = sorted(self._arities)
        self.commands = [name for name in self.names if "|" not in name]

    def describe(self, name: str) -> Reply:
        """Return None for an unknown name. ACL categories, tips and key specs are left empty."""
        if name not in self._arities:
            return None
        members = [self.describe(each) for each in self.names if each.startswith(f"{name}|")]
        flags, keys = [], _NO_KEYS
        if name in self._writes and not members:
            flags.append("write" if self._writes[name] else "readonly")
            keys = _KEYS.get(name, (2, 2, 1) if "|" in name else (1, 1, 1))
        if name in _READS:
            flags += ["blocking", "movablekeys"]
        return [name, self._arities[name], flags, *keys, [], [], [], members]
