"""Finding a program on the PATH, and nowhere else."""

import os
import sys
from pathlib import Path


def find_program(name: str, path: str | None = None) -> str | None:
    """The file that starts `name`, from the folders in `path` or the PATH. A name that includes a folder is not
    searched for.

    Windows and `shutil.which` try the current folder first, where a repository could bring its own `git.exe`.
    """
    if sys.platform != "win32":
        import shutil

        return shutil.which(name, path=path)
    endings = (".exe", ".com", ".cmd", ".bat")
    names = [name] if name.lower().endswith(endings) else [name + ending for ending in endings]
    has_folder = Path(name).name != name
    search_path = path or os.environ.get("PATH", "")
    folders = [""] if has_folder else filter(None, search_path.split(os.pathsep))
    files = (Path(folder.strip('"'), each) for folder in folders for each in names)
    return next((str(file) for file in files if os.access(file, os.F_OK) and not file.is_dir()), None)
