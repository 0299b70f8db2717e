#!/usr/bin/python3
"""Stands in for `hadoop jar`, where a JVM would be slow: a bridge that fetches this machine's
files. It notes each in "gets" beside it. One whose name has "slow" waits for "gate" there."""

import os
import socketserver
import struct
import sys
import threading
import time
from pathlib import Path

CALLERS_SECRET, OWN_SECRET = os.environ["HEDDLE_BRIDGE_SECRETS"].encode().split()


class Call(socketserver.StreamRequestHandler):
    def number(self):
        return struct.unpack(">I", self.rfile.read(4))[0]

    def read(self):
        return [self.rfile.read(self.number()) for _ in range(self.number())]

    def write(self, *fields):
        parts = [each if isinstance(each, bytes) else str(each).encode() for each in fields]
        body = b"".join(struct.pack(">I", len(each)) + each for each in parts)
        self.wfile.write(struct.pack(">I", len(parts)) + body)

    def handle(self):
        assert self.rfile.read(len(CALLERS_SECRET)) == CALLERS_SECRET
        self.write(OWN_SECRET)
        _, user, tokens, scheme, authority, *paths = map(os.fsdecode, self.read())
        try:
            for status in map(os.stat, paths):
                self.write("status", status.st_mtime_ns // 10**6, status.st_size, status.st_mode)
        except OSError as error:
            return self.write("error", error)
        self.read()
        source = Path(paths[0])
        with source.with_name("gets").open("a") as gets:
            print(user, tokens[:4], f"{scheme}://{authority}", file=gets)
        self.write("file", "")
        self.write("data", source.read_bytes())
        while "slow" in source.name and not source.with_name("gate").exists():
            time.sleep(0.02)
        self.write("done")


server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Call)
server.daemon_threads = True
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"The bridge listens on port {server.server_address[1]}.", flush=True)
sys.stdin.read()
