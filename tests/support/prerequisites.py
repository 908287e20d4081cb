"""Programs that some tests cannot do without, and what it means when they are missing."""

import os

import pytest

NO_REDIS = "redis-server is not on PATH, so rstream was NOT compared with a real Redis"
NO_PROMTOOL = "promtool is not on PATH, so the metrics and alert rules were NOT checked"
NO_NODE = (
    "node or tests/clients/node_modules is missing, so the server was NOT tested with Node clients"
)


def require(is_there, complaint):
    """Skip the test unless `is_there`. Under CI, fail it."""
    if is_there:
        return
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(complaint, pytrace=False)
    pytest.skip(complaint)
