"""Two emulated boards with a cable between them, and a client and a server to talk over it."""

import socket
from pathlib import Path

import pytest

__all__ = ["two_boards"]

REQUESTS = Path(__file__).with_name("requests.c")


def free_udp_ports(count):
    ends = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(count)]
    for end in ends:
        end.bind(("127.0.0.1", 0))
    ports = [end.getsockname()[1] for end in ends]
    for end in ends:
        end.close()
    return ports


@pytest.fixture
def two_boards(arm64, armhf):
    """(arm64, armhf), each with its `address` on eth1 and the program `requests` (requests.c).

    The two QEMUs pass the frames to each other as datagrams on 127.0.0.1.
    """
    boards = arm64, armhf
    ports = free_udp_ports(2)
    for number, (board, own, other) in enumerate(zip(boards, ports, ports[::-1]), 1):
        if "cable" not in board.monitor("info network"):
            assert not board.monitor(f"netdev_add socket,id=cable,udp=127.0.0.1:{other},"
                                     f"localaddr=127.0.0.1:{own}")
            assert not board.monitor("netdev_add hubport,id=plug,hubid=0,netdev=cable")
        board.address = f"192.0.2.{number}"
        # A reboot undoes this.
        if board.run("test -x /usr/bin/requests").returncode:
            board.inspect(f"""set -e
                echo 1 >/proc/sys/net/ipv6/conf/eth1/disable_ipv6 || :
                ip link set eth1 address 52:54:00:00:01:0{number} up
                ip addr add {board.address}/24 dev eth1""")
            board.compile(REQUESTS, "requests")
    return boards
