"""The group of subcommands, and the one place where an exception becomes an exit code."""

import builtins
import keyword
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

import rstream
from rstream.cli.output import hide_passwords, warn

# Each is the function of that name in the module of that name, imported when it is wanted. A name
# that Python has taken gets an underscore, as in `exec_`.
COMMANDS = (
    "backup",
    "check",
    "dead-letters",
    "exec",
    "export",
    "import",
    "metrics",
    "migrate",
    "promote",
    "serve",
    "tail",
    "top",
    "worker",
)

_FAILED = 1
_INTERRUPTED = 128 + signal.SIGINT
_PIPE_CLOSED = 128 + signal.SIGPIPE


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        if keyword.iskeyword(name) or hasattr(builtins, name):
            name += "_"
        command: click.Command = getattr(import_module(f"rstream.cli.{name}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(rstream.__version__, message="rstream %(version)s")
def app() -> None:
    """Redis Streams without a server.

    A store is a directory. Where Redis will do as well, give a URL: redis://, rediss://, unix://,
    redis+cluster:// or redis+sentinel://.

    \b
    Examples:
      rstream exec events XADD orders '*' user 101
      rstream tail events orders
      rstream worker --help
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code. Only a bug of ours gives a traceback."""
    try:
        code = _invoke(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except click.ClickException as error:
        _explain(error, arguments)
        return error.exit_code
    except _failures() as error:
        warn(hide_passwords(f"rstream: {error}", arguments))
        return _FAILED
    finally:
        _drop_unwritable_output()
    return code


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would complain."""
    for file in sys.stdout, sys.stderr:
        try:
            file.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())


def _invoke(arguments: Sequence[str]) -> int:
    try:
        with app.make_context("rstream", list(arguments) or ["--help"]) as context:
            app.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    return 0


def _explain(error: click.ClickException, arguments: Sequence[str]) -> None:
    warn(hide_passwords(f"rstream: {error.format_message()}", arguments))
    if isinstance(error, click.UsageError) and error.ctx is not None:
        warn(f"Try '{error.ctx.command_path} --help'.")


def _failures() -> tuple[type[Exception], ...]:
    """Return the errors that are no bug. redis-py has raised none unless it has been imported."""
    redis = sys.modules.get("redis.exceptions")
    theirs = (redis.RedisError, redis.RedisClusterException) if redis else ()
    return (rstream.Error, OSError, *theirs)
