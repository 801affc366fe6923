"""A web server on loopback that answers as a test tells it to, and remembers what it was sent."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


class Receiver:
    """`with Receiver() as site: url = site.serve("/page", body=b"Hello")`. Any other path answers 200."""

    def __init__(self, tls=None):
        self.requests, self.closing = [], threading.Event()
        self._answers = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, *statuses, body=b"", **headers):
        """Answers with each status in turn, and then keeps to the last.

        A status may be a function of the request, and `body` a generator function.
        """
        self._answers[path] = (list(statuses or [200]), body, headers)
        return self.url + path

    def hang(self, path):
        """Takes requests, and never answers them."""
        return self.serve(path, None)

    def at(self, path):
        return [request for request in self.requests if request.path == path]

    def _handler(receiver):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                statuses, body, headers = receiver._answers.get(self.path, ([200], b"", {}))
                status = statuses.pop(0) if len(statuses) > 1 else statuses[0]
                heard = {name.lower(): value for name, value in self.headers.items()}
                receiver.requests.append(received := Received(self.command, self.path, heard, sent))
                if callable(status):
                    status = status(received)
                if status is None:
                    receiver.closing.wait()
                    return
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name.replace("_", "-"), value)
                    self.end_headers()
                    for chunk in body() if callable(body) else [body]:
                        self.wfile.write(chunk)

            do_POST = do_PUT = do_GET

            def log_message(self, *_):
                pass

        return Handler
