"""One recording on several boards."""


def test_two_boards_reach_each_other(two_boards):
    client, server = two_boards
    with server.background("requests serve 7000"):
        server.wait_for_listener(7000)
        assert client.run(f"requests ask {server.address} 7000 3 0").returncode == 0
