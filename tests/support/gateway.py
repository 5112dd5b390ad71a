"""Stands before a server on this machine, and can make it seem away."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

BUSY = b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Gateway(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    state = "open"  # or "cut", or "busy"
    refusals = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port_behind)) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for ready in select.select([client, server], [], [])[0]:
                    if not (data := ready.recv(2**18)):
                        return
                    if self.state != "open":
                        self.refusals += 1
                        if self.state == "busy" and ready is client:
                            client.sendall(BUSY)
                        return
                    (server if ready is client else client).sendall(data)


@contextmanager
def gateway_to(url):
    with Gateway(("127.0.0.1", 0), None) as gateway:
        gateway.port_behind = urlsplit(url).port
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        yield gateway
        gateway.shutdown()
