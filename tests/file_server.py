"""A folder served on loopback."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest import mock


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        self.server.sent.append(self.path)
        output.write(source.read(1 if self.path == self.server.cut_short else -1))

    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    server.url, server.sent, server.cut_short = f"http://127.0.0.1:{server.server_port}", [], None
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    with server, mock.patch.dict(os.environ, no_proxy="127.0.0.1"):
        try:
            yield server
        finally:
            server.shutdown()
