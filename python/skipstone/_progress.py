"""A progress bar, shown only for slow work: in a notebook, or on a terminal's standard error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

from . import _html
from ._text import counted
from .run import Run

FileProgress: TypeAlias = Callable[[int, int], object]

_QUIET_SECONDS = 0.3
_REFRESH_SECONDS = 0.1
_BLANK = {"text/plain": ""}


class ProgressBar:
    """Follows `run` or `set_files()`, or else just shows that work goes on. It leaves no trace."""

    def __init__(self, label: str, run: Run | None = None) -> None:
        self._label = label
        self._run = run
        self._files: tuple[int, int] | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)
        self._cell_output: Any = None

    def __enter__(self) -> Self:
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            # Only this thread is sure to write into the cell that is running.
            self._cell_output = ipython.display.display(_BLANK, raw=True, display_id=True)
        if self._cell_output or sys.stderr.isatty():
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def set_files(self, done: int, total: int) -> None:
        self._files = done, total

    def stop(self) -> None:
        """Returns once the bar is off the screen."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _draw(self) -> None:
        if self._stopped.wait(_QUIET_SECONDS):
            return
        if self._cell_output:
            for state in self._states():
                shown = {"text/html": _html.progress(self._label, *state)}
                self._cell_output.update(shown, raw=True)
            self._cell_output.update(_BLANK, raw=True)
        else:
            self._draw_on_terminal()

    def _states(self) -> Iterator[tuple[int, int | None, str]]:
        """The files done, their total if that measures anything, and a caption, until the end."""
        while not self._stopped.is_set():
            if self._run is not None:
                at = self._run.progress
                text = f"{at.files_done:,}/{at.files_total:,} files, {counted(at.rows, 'row')}"
                # One file gives no measure of progress, so the bar keeps pulsing.
                yield at.files_done, at.files_total if at.files_total > 1 else None, text
            elif self._files is not None:
                done, total = self._files
                yield done, total or None, f"{done:,}/{total:,} files"
            else:
                yield 0, None, ""
            self._stopped.wait(_REFRESH_SECONDS)

    def _draw_on_terminal(self) -> None:
        # Most commands end before this, and never pay for the import.
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        bar = Progress(
            self._label,
            BarColumn(),
            "{task.description}",
            TimeElapsedColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task = bar.add_task("", total=None)
        with bar:
            for done, total, text in self._states():
                bar.update(task, completed=done, total=total, description=text, refresh=True)


@contextmanager
def following_files(label: str, progress: bool | FileProgress | None) -> Iterator[Any]:
    """The callback for an option `progress`, which is one already, or asks for a bar."""
    if progress is True:
        with ProgressBar(label) as bar:
            yield bar.set_files
    else:
        yield None if progress is False else progress
