"""Where caches go, also for a user with no home folder."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def user_cache() -> Path | None:
    """Our folder among the user's caches, if it can be written to."""
    with suppress(RuntimeError):  # nobody knows where the home folder is
        if can_write(folder := user_cache_path("aar")):
            return folder
    return None


def any_cache() -> Path:
    """With nowhere to write, a path at which every write fails."""
    return user_cache() or fallback_cache() or Path(os.devnull)


def home() -> Path:
    """The home folder, which is relative if the system knows of none."""
    return Path(os.path.expanduser("~"))


def name_a_cache() -> None:
    """Where the system knows of no home, librosa fails on import unless a cache is named."""
    if not home().is_absolute() and not user_cache() and (folder := fallback_cache()):
        os.environ["XDG_CACHE_HOME"] = str(folder)


def can_write(folder: Path) -> bool:
    """Whether `folder` can be made or written in."""
    if not folder.is_absolute():
        return False
    existing = next(filter(os.path.exists, [folder, *folder.parents]))
    return existing.is_dir() and os.access(existing, os.W_OK)


@cache
def fallback_cache() -> Path | None:
    """A temporary folder that only this user can reach, since compiled code is run from it."""
    if os.name == "posix":
        with suppress(OSError):
            folder = Path(tempfile.gettempdir(), f"aar-cache-{os.geteuid()}")
            folder.mkdir(0o700, exist_ok=True)
            status = folder.lstat()
            if status.st_uid == os.geteuid() and stat.filemode(status.st_mode) == "drwx------":
                return folder
    with suppress(OSError):  # someone else has that name, so this run gets a folder of its own
        folder = Path(tempfile.mkdtemp(prefix="aar-cache-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder
    return None
