"""Where rows go: standard output, or a file in which every row written is whole."""

import contextlib
import errno
import os
import stat
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from capcalc.basics.errors import ComputationError, InputError


def require_writable(path: Path, sources: Sequence[Path]) -> None:
    """Refuse a destination that cannot be written, or that is one of the inputs, before any work is done."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(
            f"cannot write {path}: " + ("it is a folder" if path.is_dir() else "its folder does not exist")
        )
    if not os.access(path if path.exists() else path.absolute().parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    for source in sources if path.is_file() else ():
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(0) if str(source) == "-" else source.stat()):
                raise InputError(f"{path} is the input, and would be overwritten: choose another name for the output")


class Sink:
    """A file that holds something is not replaced until a row has succeeded, so a failed command loses nothing."""

    def __init__(self, path: Path | None, keep: int = 0) -> None:
        self._path, self._size = path, keep
        self._descriptor: int | None = None
        is_at_stake = not keep and path is not None and path.is_file() and path.stat().st_size > 0
        self._held = tempfile.TemporaryFile() if is_at_stake else None  # noqa: SIM115

    @property
    def is_withheld(self) -> bool:
        return self._held is not None

    def write(self, text: str, has_succeeded: bool = False) -> None:
        if self._held is None:
            self._put(text.encode(errors="replace"))
            return
        self._held.write(text.encode(errors="replace"))
        if has_succeeded:
            held, self._held = self._held, None
            with held:
                held.seek(0)
                for line in held:
                    self._put(line)

    def _put(self, data: bytes) -> None:
        try:
            if self._path is None:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
                return
            if self._descriptor is None:
                self._descriptor = os.open(
                    self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666
                )
                self._trim()
            written = 0
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
            self._size += written
        except BrokenPipeError:
            raise
        except OSError as error:
            if (
                os.name == "nt" and self._path is None and error.errno == errno.EINVAL
            ):  # how Windows reports a closed pipe
                raise BrokenPipeError from None
            self._trim()
            advice = "; the rows before it are intact, and --resume will finish the file" if self._size else ""
            raise ComputationError(f"cannot write {self._path or 'the output'}: {error.strerror}{advice}") from None

    def _trim(self) -> None:
        """Cut off whatever follows the last whole row."""
        if self._descriptor is not None and stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            os.ftruncate(self._descriptor, self._size)

    def close(self) -> None:
        if self._held is not None:
            self._held.close()
        if self._descriptor is not None:
            os.close(self._descriptor)
