"""Making a clone merge its ledger with our driver. Nothing outside git's own folder is touched."""

import re
from pathlib import Path

from collab.api.repository.repository import Repository
from collab.errors import Unavailable
from collab.git.ignore_lines import exact_pattern
from collab.store.files.atomic import write_file

CONFLICTS = 4
"""The driver's exit code when it has merged but left conflict markers."""

# Git takes any failure for a conflict, and would leave our side in the file with no markers. So on any other
# failure, even a missing `collab`, git's ordinary merge runs instead.
DRIVER = (
    "collab merge-driver %O %A %B %P; "
    f"case $? in 0) ;; {CONFLICTS}) exit 1 ;; *) git merge-file -L ours -L base -L theirs %A %O %B ;; esac"
)
_KEY = "merge.collab.driver"


def install_driver(ledger: Path, *, remove: bool = False, dry_run: bool = False) -> list[str]:
    """Install the driver for a ledger and its archive, or remove it. Returns a line for each change.

    Raises NotFound outside git.
    """
    repository = Repository(ledger)
    file = repository.checkout.root / repository.run("rev-parse", "--git-path", "info/attributes")
    ours = [_attribute(name) for name in (repository.ledger, repository.archive)]
    changes = []
    try:
        present = file.read_bytes().splitlines() if file.exists() else []
        wanted = [line for line in present if not (remove and line in ours)]
        wanted += [line for line in ours if not remove and line not in present]
        if wanted != present:
            use = "no longer use" if remove else "use"
            changes.append(f"{file}: {repository.ledger} and its archive {use} the merge driver")
            if not dry_run:
                file.parent.mkdir(exist_ok=True)
                write_file(file.resolve(), b"".join(line + b"\n" for line in wanted))
    except OSError as error:
        raise Unavailable("write-failed", f"cannot write {file}: {error.strerror}", "fix that") from error

    driver = DRIVER if any(line.endswith(b" merge=collab") for line in wanted) else ""
    if repository.ask("config", "--local", "--get", _KEY) != driver:
        changes.append(f"git config: {'set' if driver else 'unset'} {_KEY}")
        if not dry_run:
            repository.run("config", "--local", *((_KEY, driver) if driver else ("--unset-all", _KEY)))
    return changes


def driver_is_installed(repository: Repository) -> bool:
    """Whether git will use the driver, whichever files contain the attribute and the setting."""
    found = repository.ask("check-attr", "-z", "merge", "--", repository.ledger, repository.archive).split("\0")
    return found[2::3] == ["collab"] * 2 and "merge-driver" in repository.ask("config", "--get", _KEY)


def _attribute(name: str) -> bytes:
    pattern = exact_pattern(name)
    if re.search(rb'[\s"]', pattern):
        pattern = b'"%s"' % re.sub(rb'["\\\x00-\x1f]', lambda found: b"\\%03o" % found[0][0], pattern)
    return pattern + b" merge=collab"
