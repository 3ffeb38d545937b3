"""Repositories that are built once and then copied, which takes a fraction of the time."""

import shutil

from support import git


class Prebuilt:
    def __init__(self, tmp_path_factory):
        self._factory, self._results = tmp_path_factory, {}

    def apply(self, build, folder, *arguments):
        """Leave the repository as `build(folder, *arguments)` would. `build` must delete no file and store no path."""
        key = (build, arguments, _contents(folder))
        if key not in self._results:
            result = self._factory.mktemp("prebuilt") / folder.name
            _copy(folder, result)
            build(result, *arguments)
            self._results[key] = result
        _copy(self._results[key], folder)
        git(folder, "update-index", "-q", "--refresh")  # The index still has the times of the original files.


def _contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and each != folder / ".git" / "index")
    return frozenset((each.relative_to(folder), each.read_bytes()) for each in files)


def _copy(source, target):
    """Without modes, or git's read-only objects could not be copied over."""
    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
