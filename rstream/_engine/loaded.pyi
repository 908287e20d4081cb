from typing import Any

__pyx_capi__: dict[str, object]

def loaded_module(name: str) -> Any: ...
