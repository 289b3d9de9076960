"""A rule for componentize-py that reports what it can reach."""

import os
import socket
import time

import wit_world


def reach(what, attempt):
    try:
        attempt()
    except OSError:
        return f"no {what}"
    return f"reached a {what}"


class WitWorld(wit_world.WitWorld):
    def evaluate(self, scope, data):
        print("scope", scope, flush=True)
        return [
            f"time {int(time.time())}",
            f"{len(os.environ)} variables",
            reach("file", lambda: open("rule.wasm")),
            reach("socket", socket.socket),
            os.urandom(8).hex(),
        ]
