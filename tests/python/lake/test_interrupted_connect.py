import signal
import socket
import threading

import pytest

import skipstone as ss


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_the_wait_for_a_silent_server(tmp_path, interruptible):
    main = threading.get_ident()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / ".s.PGSQL.5432"))
        server.listen()
        accepted = []

        def interrupt():
            accepted.append(server.accept()[0])
            signal.pthread_kill(main, signal.SIGINT)

        thread = threading.Thread(target=interrupt)
        thread.start()
        with pytest.raises(KeyboardInterrupt):
            ss.Lake(f"ducklake:postgres:host={tmp_path} port=5432 user=u connect_timeout=60")
        thread.join()
        with accepted[0] as client:
            # libpq still waits for its answer, so it was not its timeout that ended the call.
            assert client.recv(4096)
            client.setblocking(False)
            with pytest.raises(BlockingIOError):
                client.recv(1)
