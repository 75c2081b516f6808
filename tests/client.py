"""The requests of the labeller's page, made with no browser. The tests and a benchmark share this."""

import json
import time
from urllib.request import ProxyHandler, build_opener

import numpy as np

from fewpoint.ui.labeller.points.levels import POINT

PATIENCE = 120  # seconds; a first run compiles


class Client:
    """`state` is the last that the server sent, and `nodes` those that `look` chose."""

    def __init__(self, address):
        self.address, self._open = address, build_opener(ProxyHandler({})).open
        self.state, self.nodes = self.ask("state"), []

    def ask(self, route, **details):
        with self._open(self.address.replace("/?", f"/{route}?"), json.dumps(details).encode()) as answer:
            return json.load(answer) if "json" in answer.headers["Content-Type"] else answer.read()

    def do(self, action, **details):
        self.state = self.ask("do", action=action, **details)
        return self

    def settle(self, patience=PATIENCE):
        """Wait until the server has nothing in hand, and give its state."""
        deadline = time.monotonic() + patience
        while "busy" in (self.state["prediction"][0], self.state["export"][0]):
            assert time.monotonic() < deadline, self.state["prediction"]
            self.state = self.ask("state", after=self.state["version"])
        return self.state

    def look(self, planes=()):
        """Draw what lies in these half-spaces, and give its `POINT`s."""
        answer = self.ask("view", planes=list(planes), eye=None)
        self.state, self.nodes = answer["state"], [node for node, _, _ in answer["nodes"]]
        return np.frombuffer(self.ask("node_points", nodes=self.nodes), POINT)

    def colours(self):
        """(N, 4) for the points that `look` gave. The alpha of a hidden one is 0."""
        return np.frombuffer(self.ask("node_colours", nodes=self.nodes), np.uint8).reshape(-1, 4)

    def number(self, name):
        """What the page knows a class by."""
        return next(each["number"] for each in self.state["classes"] if each["name"] == name)

    def palette(self):
        """(256, 3), the colours that the list of classes gives the codes."""
        palette = np.zeros((256, 3), np.uint8)
        for each in self.state["classes"]:
            if each["code"] is not None:
                palette[each["code"]] = list(bytes.fromhex(each["colour"][1:]))
        return palette
