"""Runs the shell examples of the manual. As a script, it writes their real output into the pages.

Each page gets one shell, in a new git repository, as the person Ann. Its `sh` and `console` blocks run in order:

- In a `console` block, a line that starts with `$ ` is a command, and the lines below it are its output.
- A `sh` block runs as a whole, and its output is not shown.
- A command must exit with 0, or with 1 if the page shows it refused. A comment such as `# exits 3` states another code.
- A block below a line such as `<!-- not run: it needs a browser -->` is left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

BLOCK = re.compile(r"(?ms)^(?P<not_run><!-- not run: [^\n]+ -->\n\n?)?```(?P<language>\w*)\n(?P<body>.*?)^```$")
COMMAND_AND_OUTPUT = re.compile(r"(?m)^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)")
END_OF_OUTPUT = "--- the command exited with"
SHOWN_HOME = "/home/ann"

# What differs between two runs of the same commands.
VARYING = {
    "<run>": r"\d{6}-\d{8}-\d{4}",
    "<version>": r"collab undo \d+",
    "<time>": r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z| ?[+-]\d\d:?\d\d| UTC)?)?|\b\d\d:\d\d(:\d\d)?\b",
    "<duration>": r"\b\d+(\.\d+)? ?(ms|s)\b",
    "<uid>": r"\([a-z0-9]{8}\)",
    "<commit>": r"\b[0-9a-f]{7,40}\b",
}


@dataclass(frozen=True)
class Step:
    command: str
    exit_code: int
    output_span: tuple[int, int] | None
    """Where the page shows the command's output, or None if it does not."""


def expected_exit_code(command: str, shown_output: str) -> int:
    if stated := re.search(r"# exits (\d+)$", command):
        return int(stated[1])
    return 1 if shown_output.startswith("error[") else 0


def steps_of(text: str) -> list[Step]:
    steps = []
    for block in BLOCK.finditer(text):
        if block["not_run"]:
            continue
        if block["language"] == "sh":
            steps.append(Step(f"set -e\n{block['body']}set +e", 0, None))
        elif block["language"] == "console":
            for match in COMMAND_AND_OUTPUT.finditer(text, *block.span("body")):
                exit_code = expected_exit_code(match["command"], match["output"])
                steps.append(Step(match["command"], exit_code, match.span("output")))
    return steps


def run(steps: list[Step], home: Path) -> list[str]:
    """Run the steps in one shell, in a new repository under `home`, and return the output of each."""
    project = home / "shop"
    project.mkdir()
    shutil.copy(ROOT / "examples" / "TODO.md", project)
    (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n")
    environment = {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "TZ": "UTC",
    }
    script = "git init -q\n" + "".join(f'{step.command}\necho "{END_OF_OUTPUT} $?"\n' for step in steps)
    shell = subprocess.run(
        ["bash", "-c", script],
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    printed = shell.stdout.replace(str(home.resolve()), SHOWN_HOME)
    results = re.findall(rf"(?s)(.*?){END_OF_OUTPUT} (\d+)\n", printed)
    for step, (output, exit_code) in zip(steps, results, strict=False):
        if int(exit_code) != step.exit_code:
            raise RuntimeError(f"`{step.command}` exited with {exit_code}:\n{output}")
    if len(results) < len(steps):
        raise RuntimeError(f"`{steps[len(results)].command}` ended the shell:\n{printed[-1500:]}")
    return [re.sub(r"(?m) +$", "", output) for output, _ in results]


def comparable(output: str) -> str:
    for placeholder, pattern in VARYING.items():
        output = re.sub(pattern, placeholder, output)
    return output


def with_real_output(text: str, home: Path) -> str:
    """The page with what its commands print now. Output that differs only in times, hashes and the like stays."""
    steps = steps_of(text)
    outputs = run(steps, home)
    for step, output in reversed(list(zip(steps, outputs, strict=True))):
        if step.output_span:
            start, end = step.output_span
            if comparable(text[start:end]) != comparable(output):
                text = text[:start] + output + text[end:]
    return text


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(with_real_output(page.read_text("utf-8"), Path(folder)), "utf-8", newline="\n")
