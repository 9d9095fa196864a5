"""`python -m tests.bench.sockets PORT TOKEN…` holds a socket for each token, and counts its `board_changed` events.

It looks for the event's name in the bytes without decoding frames, so that it takes little of the machine. For each
number on its input, it waits until every socket has had that many events, and prints the fewest that any has had.
It answers no ping, so it is good for half a minute.
"""

import selectors
import socket
import sys

EVENT = b'{"type":"board_changed"'
PATIENCE_SECONDS = 10

HANDSHAKE = (
    "GET /ws/events HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nAuthorization: Bearer {}\r\n\r\n"
)


class Listener:
    def __init__(self, port, token):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.sendall(HANDSHAKE.format(token).encode())
        self.events, self._tail = 0, b""
        received = b""
        while b'"ready"' not in received:
            received += self.socket.recv(4096)

    def read(self):
        received = self._tail + self.socket.recv(2**18)
        self.events += received.count(EVENT)
        self._tail = received[1 - len(EVENT) :]


def main(port, tokens):
    listeners, selector = [Listener(port, token) for token in tokens], selectors.DefaultSelector()
    for listener in listeners:
        selector.register(listener.socket, selectors.EVENT_READ, listener)
    selector.register(sys.stdin, selectors.EVENT_READ)
    print(0, flush=True)
    wanted = None
    while True:
        ready = selector.select(PATIENCE_SECONDS)
        for key, _ in ready:
            if key.data:
                key.data.read()
            elif not (wanted := sys.stdin.readline()):
                return
        if wanted and ((fewest := min(listener.events for listener in listeners)) >= int(wanted) or not ready):
            print(fewest, flush=True)
            wanted = None


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
