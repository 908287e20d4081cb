"""How much clients can make a server hold."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """A client that passes a limit gets an error, and is disconnected."""

    max_clients: int = 10_000
    max_request: int = 64 << 20  # bytes of a command, a transaction, or what follows a blocked read
    max_output: int = 256 << 20  # bytes of replies that a client has not read
    max_stranger: int = 16 << 10  # both of those, until a client has given the password
    auth_timeout: float = 10.0  # seconds from connecting, in which it has to

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 < getattr(self, field.name) < 1 << 62:
                raise ValueError(f"{field.name} must be positive, and less than 2**62")
