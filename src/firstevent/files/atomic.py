"""Writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from firstevent.core.errors import InputError

type PathLike = str | os.PathLike[str]

_live_folders: set[str] = set()


def write_text(path: PathLike, text: str) -> None:
    """Write `text` as UTF-8. After an error or an interruption, `path` is as it was."""
    write_files({path: text.encode()})


def write_files(files: Mapping[Any, bytes]) -> None:
    """Write each content to its path: all of them, or none."""
    with staged(list(files)) as drafts:
        for draft, content in zip(drafts, files.values(), strict=True):
            draft.write_bytes(content)


@contextmanager
def staged(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """Give a draft to write for each path. The drafts take their places together, if the block succeeds.

    A draft has the suffix of its path, and may be handed to any function that writes a file.
    """
    check_outputs(paths)
    if all(os.path.dirname(path) in _live_folders for path in paths):
        yield list(map(Path, paths))
        return
    try:
        with ExitStack() as stack:
            targets = [Path(path) if _is_stream(path) else Path(os.path.realpath(path)) for path in paths]
            drafts = [
                _scratch(stack, to) / f"draft{Path(path).suffix}" for path, to in zip(paths, targets, strict=True)
            ]
            yield drafts
            _publish(drafts, targets)
    except OSError as error:
        raise InputError(f"cannot write {', '.join(map(str, paths))}: {error.strerror or error}") from None


def make_folder(folder: PathLike) -> None:
    """Make `folder` and those above it, unless they are there."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Raise unless each output can be written, and is neither an input nor another output, however it is spelt."""
    files = [file for path in inputs for file in (Path(path).rglob("*") if os.path.isdir(path) else [path])]
    taken = {_identity(path): f"the input {os.fspath(path)}" for path in files}
    for path in outputs:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise InputError(f"path needs the name of a file, got {path!r}")
        if _is_stream(path):
            continue
        if reason := _obstacle(path):
            raise InputError(f"cannot write {os.fspath(path)}: {reason}")
        if (identity := _identity(path)) in taken:
            raise InputError(f"cannot write {os.fspath(path)}: it is the same file as {taken[identity]}")
        taken[identity] = f"the output {os.fspath(path)}"


def _obstacle(path: PathLike) -> str:
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        return "it names a folder, not a file"
    if not os.path.isdir(folder):
        return f"the folder {folder} does not exist"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {folder} is read-only"
    return "it is read-only" if os.path.exists(target) and not os.access(target, os.W_OK) else ""


def _identity(path: PathLike) -> object:
    """What is equal for all names of one file, hard links included."""
    if not os.path.exists(path):
        return os.path.normcase(os.path.realpath(path))
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _is_stream(path: PathLike) -> bool:
    """Whether `path` is a device or a pipe, which is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _scratch(stack: ExitStack, target: Path) -> Path:
    """A private folder from which a file can be renamed to `target`."""
    parent = None if _is_stream(target) else target.parent
    folder = tempfile.TemporaryDirectory(prefix=".firstevent-", dir=parent)
    _live_folders.add(folder.name)
    stack.callback(_live_folders.discard, folder.name)
    return Path(stack.enter_context(folder))


def discard_drafts() -> None:
    """Remove the drafts of every write in progress, for a process that is about to be ended."""
    for folder in list(_live_folders):
        shutil.rmtree(folder, ignore_errors=True)


def _publish(drafts: list[Path], targets: list[Path]) -> None:
    with ExitStack() as undo:
        for draft, target in zip(drafts, targets, strict=True):
            if _is_stream(target):
                with draft.open("rb") as source, target.open("wb") as stream:
                    shutil.copyfileobj(source, stream)
                continue
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if not target.exists():
                undo.callback(target.unlink, missing_ok=True)
            else:
                shutil.copymode(target, draft)
                if target != targets[-1]:  # nothing can fail after the last
                    undo.callback(os.replace, shutil.copy2(target, draft.with_name("previous")), target)
            os.replace(draft, target)
        undo.pop_all()
