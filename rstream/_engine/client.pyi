from typing import Any

from typing_extensions import disjoint_base

from rstream._engine.executor import PLAIN as PLAIN
from rstream._engine.executor import Executor
from rstream._types import Encodable

@disjoint_base
class Client(Executor):
    def execute_command(self, *args: Encodable) -> Any: ...
