"""A scripted team that builds a calculator in twelve tasks, and has one of every mishap on the way.

Run as a program, it is one agent's run. It remembers nothing: like a real agent it has its prompt, its
folder and the ledger.
"""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Piece(NamedTuple):
    needs: list[str]
    code: str
    test: str


PIECES = {
    "errors": Piece([], "class CalcError(Exception):\n    pass", "assert issubclass(CalcError, Exception)"),
    "nodes": Piece(
        [],
        "from collections import namedtuple\nCall = namedtuple('Call', 'name arguments')",
        "assert Call('+', [1, 2]).name == '+'",
    ),
    "lexer": Piece(
        ["errors"],
        """
import re
from calc.errors import CalcError

def tokens(text):
    if stray := re.search(r'[^\\w\\s.,()*/+-]', text):
        raise CalcError(f'unexpected {stray[0]}')
    return [float(t) if t[0].isdigit() else t for t in re.findall(r'[\\d.]+|\\w+|\\S', text)]
""",
        "assert tokens('2*pi') == [2, '*', 'pi']",
    ),
    "parser": Piece(
        ["lexer", "nodes"],
        """
from calc.lexer import tokens
from calc.nodes import Call

def parse(text):
    rest = [*tokens(text), None]

    def level(signs, inner):
        node = inner()
        while rest[0] in signs:
            node = Call(rest.pop(0), [node, inner()])
        return node

    def total():
        return level(('+', '-'), lambda: level(('*', '/'), atom))

    def atom():
        token = rest.pop(0)
        if token == '(':
            return (total(), rest.pop(0))[0]
        return Call(token, [atom()] if rest[0] == '(' else []) if isinstance(token, str) else token

    return total()
""",
        "assert parse('1+2*3') == ('+', [1, ('*', [2, 3])])",
    ),
    "table": Piece(["nodes"], "FUNCTIONS = {}", "assert isinstance(FUNCTIONS, dict)"),
    "operators": Piece(
        ["table"],
        "import operator as o\nOPERATORS = {'+': o.add, '-': o.sub, '*': o.mul, '/': o.truediv}",
        "assert OPERATORS['-'](3, 1) == 2",
    ),
    "roots": Piece(["table"], "import math\nROOTS = {'sqrt': math.sqrt}", "assert ROOTS['sqrt'](9) == 3"),
    "constants": Piece(
        ["operators", "roots"], "CONSTANTS = {'dozen': lambda: 12}", "assert CONSTANTS['dozen']() == 12"
    ),
    "evaluator": Piece(
        ["parser", "constants"],
        """
from calc.errors import CalcError
from calc.table import FUNCTIONS

def evaluate(node):
    if isinstance(node, float):
        return node
    if node.name not in FUNCTIONS:
        raise CalcError(f'unknown {node.name}')
    return FUNCTIONS[node.name](*map(evaluate, node.arguments))
""",
        "from calc.parser import parse\nassert evaluate(parse('sqrt(dozen + 4)')) == 4",
    ),
    "formatter": Piece(["errors"], "def show(value):\n    return f'{value:g}'", "assert show(4.0) == '4'"),
    "api": Piece(
        ["evaluator", "formatter"],
        """
from calc.evaluator import evaluate
from calc.formatter import show
from calc.parser import parse

def calculate(text):
    return show(evaluate(parse(text)))
""",
        "assert calculate('(1 + 2) * 3') == '9'",
    ),
    "command": Piece(
        ["api"],
        "import sys\nfrom calc.api import calculate\nif __name__ == '__main__':\n    print(calculate(sys.argv[1]))",
        "assert calculate('1/4') == '0.25'",
    ),
}


def first_time(name):
    mark = Path(os.environ["MARKS"], name)
    return not mark.exists() and not mark.touch()


def build(name, prompt):
    piece = PIECES[name]
    assert all(Path(f"calc/{need}.py").exists() for need in piece.needs), "a prerequisite's code is missing"
    for folder in ("calc", "tests"):
        Path(folder).mkdir(exist_ok=True)
    Path(f"calc/{name}.py").write_text(piece.code.lstrip() + "\n")
    if name == "lexer" and first_time("crash"):
        raise MemoryError("the agent crashed")
    if name == "nodes" and first_time("hang"):
        time.sleep(600)
    if name == "parser" and first_time("limit"):
        print("Error: 429 Too Many Requests. Retry after 0.2 seconds")
        sys.exit(75)
    if name == "formatter" and "AssertionError" not in prompt:
        Path("calc/formatter.py").write_text("show = str\n")
    if name in ("operators", "roots", "constants"):
        enter_in_table(name, prompt)
    Path(f"tests/test_{name}.py").write_text(f"from calc.{name} import *\n{piece.test}\n")


def enter_in_table(name, prompt):
    """Two tasks add a line at the same place, and neither ends before the other has begun."""
    table = Path("calc/table.py")
    if "resolve the conflicts" in prompt:
        lines = table.read_text().splitlines(keepends=True)
        table.write_text("".join(line for line in lines if line[0] not in "<=>"))
        return
    table.write_text(table.read_text() + f"from calc.{name} import *; FUNCTIONS.update({name.upper()})\n")
    first_time(name)
    while not all(Path(os.environ["MARKS"], each).exists() for each in ("operators", "roots")):
        time.sleep(0.01)


def main():
    import collab

    project, id, prompt = collab.Project(), os.environ["COLLAB_TASK"], sys.stdin.read()
    name = project.ledger().find(id).title.split()[-1]
    if os.environ["COLLAB_WORK"] == "build":
        build(name, prompt)
        project.done(id, note=f"Wrote calc/{name}.py.")
    else:
        project.review(id, approve=Path(f"tests/test_{name}.py").exists(), note="I looked for its test.")


if __name__ == "__main__":
    main()
