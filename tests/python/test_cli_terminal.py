"""The command as a process: on a terminal, in a pipeline and under signals."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from support import ENVIRONMENT, PATIENCE_SECONDS, run_python, write

# Sets the window's title, clears the screen by a C1 control, turns the text round, and is markup.
HOSTILE = "\x1b]0;owned\x07\x9b2J\u202e[bold]x"


@contextmanager
def started(*args, **streams):
    with subprocess.Popen(
        [sys.executable, "-m", "skipstone", *map(str, args)],
        env=ENVIRONMENT | {"TERM": "xterm"},
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def on_terminal(*args, interrupt_at=None):
    """The exit code, and all that reached the terminal."""
    ours, theirs = pty.openpty()
    shown = b""
    with started(*args, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux's way to report the end.
            while select.select([ours], [], [], PATIENCE_SECONDS)[0]:
                shown += os.read(ours, 65536)
                if interrupt_at and interrupt_at in shown:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
        os.close(ours)
        return process.wait(PATIENCE_SECONDS), shown.decode()


@pytest.mark.parametrize(
    "args",
    [
        ["scan", "."],
        ["scan", ".", "-f", "csv"],
        ["scan", ".", "-f", "jsonl"],
        ["info", "."],
        ["scan", ".", "-w", f"'{HOSTILE}' ="],
        ["scan", HOSTILE],
        ["scan", ".", f"--{HOSTILE}"],
    ],
    ids=["table", "csv", "jsonl", "info", "filter error", "file error", "usage error"],
)
def test_control_characters_never_reach_a_terminal(tmp_path, monkeypatch, args):
    write(tmp_path / "t.parquet", {HOSTILE: [HOSTILE], "nested": [{HOSTILE: [HOSTILE]}]})
    monkeypatch.chdir(tmp_path)
    _, shown = on_terminal(*args)
    assert "[bold]x" in shown
    assert not any(raw in shown for raw in ("\x1b]", "\x07", "\x9b", "\u202e"))


def test_a_terminal_gets_a_table_and_no_binary_format(events):
    code, shown = on_terminal("take", events, 5, "-c", "id,text")
    assert code == 0
    assert "id  text\r\n--  -------\r\n 5  event 5\r\n" in shown
    code, shown = on_terminal("scan", events, "-f", "parquet")
    assert code == 2
    assert "binary format" in shown
    assert "PAR1" not in shown


@pytest.mark.parametrize("command", ["scan", "count"])
def test_a_progress_bar_shows_and_ctrl_c_clears_it(endless, command):
    code, shown = on_terminal(
        command, endless, "-w", "text LIKE '%x%y'", interrupt_at=b"/2,000 files"
    )
    assert code == 130
    assert "Traceback" not in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")  # The cursor is back.


@pytest.mark.parametrize("name", ["table", "csv", "arrows"])
def test_a_closed_pipe_ends_the_command_quietly(endless, name):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started("scan", endless, "-f", name, **pipes) as process:
        assert process.stdout.read(1000)
        process.stdout.close()
        assert process.wait(PATIENCE_SECONDS) == 141
        assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_output_file(endless, tmp_path, number):
    with started(
        "scan", endless, "-o", tmp_path / "out.parquet", stderr=subprocess.PIPE
    ) as process:
        while not any(path.stat().st_size > 1000 for path in tmp_path.iterdir()):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == 128 + number
        assert process.stderr.read() == b""
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_while_the_command_starts_is_clean():
    program = """
        import os, signal, sys, _skipstone_command
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt(event, details):
            if event == "import" and details[0] == "pyarrow.lib":
                os.kill(os.getpid(), signal.SIGINT)
        sys.addaudithook(interrupt)
        print(_skipstone_command.main())
    """
    assert run_python(program) == "130"
