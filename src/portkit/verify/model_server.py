"""Serves the scripted model over HTTP."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# A list is a stream of events; anything else is one JSON document.
type Reply = dict[str, Any] | list[Any]


def encode_reply(reply: Reply) -> tuple[str, bytes]:
    if isinstance(reply, dict):
        return "application/json", json.dumps(reply).encode()
    events = (
        f"data: {event}\n\n"
        if isinstance(event, str)
        else (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in reply
    )
    return "text/event-stream", "".join(events).encode()


@contextmanager
def serve_model(listener: socket.socket, handle_request: Callable[[str, dict[str, Any]], Reply]) -> Iterator[str]:
    """Call `handle_request(path, body)` for one request at a time, and yield the base URL."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError, json.JSONDecodeError):  # The client was killed during the request.
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
                with lock:
                    content_type, payload = encode_reply(handle_request(self.path, body))
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

        do_GET = do_POST

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(listener.getsockname(), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.shutdown()
