"""The process that runs a page's Python samples, in one namespace.

It reads a sample from each line of its input, and answers on the descriptor in its argument.
"""

import ast
import io
import json
import os
import re
import sys
import tokenize
import traceback
from contextlib import redirect_stdout
from functools import partialmethod
from types import ModuleType

import rstream

_VALUE = re.compile(r"""[-\d'"(\[{]|b['"]|(True|False|None)$|[\w.]+\(""")
_ID = r"\b\d{13}-\d+\b"


def matches(stated, actual):
    """`...` stands for any text, an ID from the clock for any other, and spacing is free."""
    stated, actual = (" ".join(re.sub(_ID, "<ID>", text).split()) for text in (stated, actual))
    return re.fullmatch(".*".join(map(re.escape, re.split(r" ?\.\.\. ?", stated))), actual)


class _Checks(ast.NodeTransformer):
    """Has each expression whose comment states a value compared with it."""

    def __init__(self, source):
        tokens = tokenize.generate_tokens(io.StringIO(source).readline)
        self._comments = {t.start[0]: t.string[2:] for t in tokens if t.type == tokenize.COMMENT}
        self.unreached = set()

    def visit_Expr(self, node):
        stated = self._comments.get(node.end_lineno, "")
        if not _VALUE.match(stated):
            return node
        self.unreached.add(node.end_lineno)
        check, value = ast.Name("__check__", ast.Load()), node.value
        prints = isinstance(value, ast.Call) and ast.unparse(value.func) == "print"
        fixed = [ast.Constant(node.end_lineno), ast.Constant(prints)]
        node.value = ast.Call(check, [*fixed, *(value.args if prints else [value])], [])
        return ast.fix_missing_locations(node)

    def check(self, line, prints, *values):
        actual = " ".join(map(str if prints else repr, values))
        if prints:
            print(actual)
        if line in self.unreached:  # in a loop, the comment shows the first round
            self.unreached.remove(line)
            assert matches(self._comments[line], actual), f"the value is {actual}"


def _run(namespace, page, line, text):
    source = "\n" * (line - 1) + text  # so that a traceback shows the page's lines
    checks = _Checks(source)
    namespace["__check__"] = checks.check
    exec(compile(checks.visit(ast.parse(source, page)), page, "exec"), namespace)
    assert not checks.unreached, f"lines {checks.unreached} state a value but never ran"


def _main():
    sys.path[0] = os.getcwd()
    rstream.Worker.run = partialmethod(rstream.Worker.run, until_idle=True)
    rstream.Worker.run_async = partialmethod(rstream.Worker.run_async, until_idle=True)
    program = ModuleType("__main__")
    sys.modules["__main__"] = program  # where multiprocessing looks for a sample's functions
    with open(int(sys.argv[1]), "w", buffering=1) as answers:
        for request in sys.stdin:
            error = None
            with redirect_stdout(io.StringIO()) as output:
                try:
                    _run(vars(program), *json.loads(request))
                except BaseException:
                    error = traceback.format_exc()
            print(json.dumps([output.getvalue(), error]), file=answers)


if __name__ == "__main__":
    _main()
