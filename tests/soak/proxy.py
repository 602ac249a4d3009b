"""Stands between muster and the API server, spoils what passes, and notes each write."""

import contextlib
import json
import re
import select
import socket
import ssl
import threading
import time
from collections import Counter

VERSION = re.compile(rb'"resourceVersion": ?"(\d+)"')
SHED = b"HTTP/1.1 %d Refused\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n"


def read_message(file):
    """The head and the body of an HTTP/1.1 request or reply, the body as sent and as meant."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (line := file.readline()):
            raise ConnectionError
        head += line
    fields = head.lower()
    if b"\ntransfer-encoding: chunked" not in fields:
        length = re.search(rb"\ncontent-length: (\d+)", fields)
        body = file.read(int(length[1])) if length else b""
        if length and len(body) < int(length[1]):
            raise ConnectionError
        return head, body, body
    sent, meant = [], []
    while not meant or meant[-1]:
        if not (size := file.readline()).endswith(b"\n"):
            raise ConnectionError
        chunk = file.read(int(size, 16) + 2)
        sent += [size, chunk]
        meant.append(chunk[:-2])
    return head, b"".join(sent), b"".join(meant)


def readable(*sockets, wait):
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLIN)
    return {number for number, _ in poll.poll(None if wait else 0)}


class Upstream:
    def __init__(self, port, tls):
        plain = socket.create_connection(("127.0.0.1", port), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = tls.wrap_socket(plain, server_hostname="127.0.0.1")
        self.file = self.socket.makefile("rb")

    def close(self):
        self.file.close()
        self.socket.close()


class Proxy:
    """`weather` holds the chance of each mishap, and `hits` counts those that have happened."""

    def __init__(self, state, port, history, chance):
        self.port_behind, self.history, self.chance = port, history, chance
        self.front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.front.load_cert_chain(state / "serving.crt", state / "serving.key")
        self.back = ssl.create_default_context(cafile=state / "ca.crt")
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self.listener.getsockname()[1]
        self.weather = {}
        self.hits = Counter()
        self.spares_lease = False
        # While this is an event, writes that arrive wait for it.
        self.dam = None
        self.watches = set()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def cut_watches(self):
        cut = list(self.watches)
        for each in cut:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)
        return bool(cut)

    def strikes(self, mishap, path):
        if mishap not in self.weather or (self.spares_lease and "/leases" in path):
            return False
        struck = self.chance.random() < self.weather.get(mishap, 0)
        self.hits[mishap] += struck
        return struck

    def serve(self, plain):
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), contextlib.ExitStack() as open_ends:
            open_ends.enter_context(plain)
            client = open_ends.enter_context(self.front.wrap_socket(plain, server_side=True))
            requests = open_ends.enter_context(client.makefile("rb"))
            upstream = None
            while True:
                head, body, _ = read_message(requests)
                arrived = time.time()
                method, path, _ = head.decode().split(" ", 2)
                if self.strikes("drop_requests", path):
                    return
                if self.strikes("shed_load", path):
                    client.sendall(SHED % self.chance.choice([429, 503]))
                    continue
                self.hold_back(method, path)
                if upstream is None or readable(upstream.socket, wait=False):
                    upstream = Upstream(self.port_behind, self.back)
                    open_ends.callback(upstream.close)
                if "watch=" in path:
                    upstream.socket.sendall(head[:-2] + b"Connection: close\r\n\r\n")
                    return self.relay_watch(client, upstream.socket, path)
                upstream.socket.sendall(head + body)
                head, sent, meant = read_message(upstream.file)
                if method != "GET":
                    self.note_write(method, path, body, arrived, int(head[9:12]), meant)
                if self.strikes("drop_replies", path):
                    return
                if self.strikes("delay_replies", path):
                    time.sleep(self.chance.uniform(0.2, 3))
                client.sendall(head + sent)

    def hold_back(self, method, path):
        if self.strikes("delay_requests", path):
            time.sleep(self.chance.uniform(0.2, 3))
        if (dam := self.dam) and method != "GET" and "/leases" not in path:
            self.hits["late_writes"] += 1
            dam.wait()

    def relay_watch(self, client, server, path):
        self.watches.add(client)
        try:
            while client.fileno() not in readable(client, server, wait=True):
                if not (data := server.recv(1 << 16)):
                    return
                if self.strikes("stall_watches", path):
                    time.sleep(self.chance.uniform(1, 4))
                client.sendall(data)
        finally:
            self.watches.discard(client)

    def note_write(self, method, path, body, arrived, code, reply):
        path = path.partition("?")[0]
        if path.endswith(("/events", "reviews")) or "/leases" in path:
            return
        entry = {"write": f"{method} {path}", "arrived": round(arrived, 3), "code": code}
        if method == "DELETE" or path.endswith("/eviction"):
            options = json.loads(body or "{}")
            guard = options.get("deleteOptions", options).get("preconditions", {})
            entry["guarded"] = bool(guard.get("uid"))
        if code < 300 and (version := VERSION.search(reply)):
            entry["made"] = int(version[1])
        self.history.add(**entry)
