from datetime import datetime, timedelta
from typing import Generic

from rstream._engine.executor import Executor
from rstream._types import Name, Text

class KeyCommands(Executor, Generic[Text]):
    def delete(self, *names: Name) -> int: ...
    def unlink(self, *names: Name) -> int: ...
    def exists(self, *names: Name) -> int: ...
    def type(self, name: Name) -> Text: ...
    def rename(self, src: Name, dst: Name) -> bool: ...
    def renamenx(self, src: Name, dst: Name) -> bool: ...
    def copy(
        self,
        source: Name,
        destination: Name,
        destination_db: int | str | None = None,
        replace: bool = False,
    ) -> bool: ...
    def keys(self, pattern: Name = "*", **kwargs: object) -> list[Text]: ...
    def scan(
        self,
        cursor: int = 0,
        match: Name | None = None,
        count: int | None = None,
        _type: str | None = None,
        **kwargs: object,
    ) -> tuple[int, list[Text]]: ...
    def dbsize(self, **kwargs: object) -> int: ...
    def flushall(self, asynchronous: bool = False, **kwargs: object) -> bool: ...
    def flushdb(self, asynchronous: bool = False, **kwargs: object) -> bool: ...
    def memory_usage(
        self, key: Name, samples: int | None = None, **kwargs: object
    ) -> int | None: ...
    def expire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    def pexpire(
        self,
        name: Name,
        time: int | timedelta,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    def expireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    def pexpireat(
        self,
        name: Name,
        when: int | datetime,
        nx: bool = False,
        xx: bool = False,
        gt: bool = False,
        lt: bool = False,
    ) -> bool: ...
    def persist(self, name: Name) -> bool: ...
    def ttl(self, name: Name) -> int: ...
    def pttl(self, name: Name) -> int: ...
    def expiretime(self, key: Name) -> int: ...
    def pexpiretime(self, key: Name) -> int: ...
