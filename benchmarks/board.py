"""How soon the web board is usable, and how soon it shows a write, in real Chromium.

python benchmarks/board.py [TASKS ...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from ledgers import specs, write_ledger
from timing import BIN, ENVIRONMENT, print_table

import collab

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.board_server import chromium

ROUNDS = 15
VIEWS = {"home": ".legend", "board": ".card", "graph": ".node", "team": ".toolbar", "activity": ".event"}

# The page notes the time itself, after the frame is painted, so that the driver's own delays are not counted.
_NOTE_WHEN = """(test) => {
  window.shown = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`never shown: ${JSON.stringify(test)}`)), 30_000);
    const observer = new MutationObserver(() => {
      if (!(test.text ? document.body.textContent.includes(test.text) : document.querySelector(test.selector))) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve([performance.now(), Date.now()])));
    });
    observer.observe(document, { childList: true, subtree: true, characterData: true });
  });
}"""


@contextmanager
def board(path):
    """The address of a new server, and the milliseconds until it was printed."""
    start = time.perf_counter()
    command = [BIN / "collab", "board", "--web", "--no-open", "--file", path]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().decode().strip(), (time.perf_counter() - start) * 1000
        finally:
            process.kill()


def first_load(browser, address, view):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(f"({_NOTE_WHEN})({{selector: {VIEWS[view]!r}}})")
    page.goto(f"{address}?view={view}")
    return page, page.evaluate("shown")[0]


def write_shown(page, project, task):
    """From the moment another process begins its write."""
    title = f"Retitled {time.time_ns()}"
    page.evaluate(_NOTE_WHEN, {"text": title})
    start = time.time() * 1000
    project.edit(task, title=title)
    return page.evaluate("shown")[1] - start


def measure(browser, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "COLLAB.md"
        write_ledger(path, specs(count))
        project = collab.Project(path, "@claude")
        # Every view shows a held task at the head of the critical path.
        task = project.claim(project.status().critical_path[0].id).record.id
        for view in VIEWS:
            with board(path) as (address, started):
                page, usable = first_load(browser, address, view)
                writes = [write_shown(page, project, task) for _ in range(ROUNDS)]
                page.close()
            yield f"{count:,}", view, *map(round, (started, usable, statistics.median(writes), max(writes)))


if __name__ == "__main__":
    with chromium() as browser:
        rows = [row for count in map(int, sys.argv[1:] or (100, 10_000)) for row in measure(browser, count)]
    header = ("Tasks", "View", "Address printed", "Page usable", "Write shown, median", "Write shown, worst")
    print_table("The web board, in milliseconds", header, rows)
