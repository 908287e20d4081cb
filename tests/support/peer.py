"""The far side of `processes.Peer`. It imports little, so that it starts quickly."""

import ast
import os
import pickle
import signal
import sys
import time

import rstream
from rstream._engine import faults


def evaluate(code, namespace):
    module = ast.parse(code)
    last = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<peer>", "exec"), namespace)
    return last and eval(compile(ast.Expression(last), "<peer>", "eval"), namespace)


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` has it ignored
    namespace = {"rstream": rstream, "faults": faults, "os": os, "time": time}
    while sys.stdin.buffer.peek():
        code, variables = pickle.load(sys.stdin.buffer)
        namespace.update(variables)
        try:
            outcome = True, evaluate(code, namespace)
        except Exception as error:
            outcome = False, error
        except KeyboardInterrupt:
            outcome = False, InterruptedError("KeyboardInterrupt")  # which would end pytest
        data = pickle.dumps(outcome)
        sys.stdout.buffer.write(len(data).to_bytes(8, "little") + data)
        sys.stdout.buffer.flush()
