"""An account with a password. The emulated boards' own SSH servers take only keys."""

import contextlib

GUEST_PORT = 2203
HOST_KEY = "/etc/dropbear/host_key"


@contextlib.contextmanager
def password_login(board, password):
    """Gives the port on the host at which the account vera can log in."""
    board.add_user("vera", password)
    with board.background(f"exec dropbear -F -P /dev/null -r {HOST_KEY} -p {GUEST_PORT}"):
        board.wait_for_listener(GUEST_PORT)
        yield board.ports[GUEST_PORT]
