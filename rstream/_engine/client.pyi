from typing import Any

from rstream._types import Encodable

class Client:
    def execute_command(self, *args: Encodable) -> Any: ...
