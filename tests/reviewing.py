"""Review a clip through the viewer's routes, as its page does."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from werkzeug.serving import make_server

import apical
from apical.assess.clip import assess
from apical.results.result import read_result, write_arrays, write_result
from apical.run.outlining import outline_in_full
from apical.web.viewer.app import make_app
from apical.web.viewer.keeper import TableKeeper
from tests.running import arguments, background, by_name, only_clip, table


class Tab:
    """One clip on show: the only one, or that of a file's name. No table follows by itself."""

    def __init__(self, out, name=None, reader=None, model=None, clip=None):
        self.results = results = apical.open_results(out)
        outline = partial(outline_in_full, results, model=model)
        app = make_app(results, "token", TableKeeper(results), reader=reader, outline=outline)
        self.client = app.test_client()
        self.clip_id = clip or clip_id(out, name)
        self.address = f"/token/clips/{self.clip_id}"
        self.reload()

    def reload(self):
        loaded = self.client.get(self.address).json
        self.clip, self.live, self.stamp = loaded["clip"], loaded["live"], loaded["stamp"]
        self.html, self.context = loaded["html"], self.client.get(f"{self.address}/context").json

    def act(self, action, status=200, **fields):
        """Save an action and return the measurement. `said` is then the server's message."""
        body = {"action": action, "stamp": self.stamp, **fields}
        answer = self.client.post(f"{self.address}/actions", json=body)
        assert answer.status_code == status, answer.text
        self.said = answer.text
        if status == 200:
            vars(self).update(answer.json)
        return self.live["measurement"]

    def widened(self, frame, factor):
        """A frame's automatic outline as (x, y) points, stretched sideways."""
        points = np.reshape(self.clip["outlines"][frame], (-1, 2))
        points[:, 0] = points[:, 0].mean() + factor * (points[:, 0] - points[:, 0].mean())
        return points.tolist()

    def redraw(self, frame, factor):
        return self.act("redraw", frame=frame, points=self.widened(frame, factor))

    def studies(self, **query):
        return self.client.get("/token/studies", query_string=query).json

    @property
    def beat(self):
        return self.live["beats"][0]


def clip_id(out, name=None):
    return by_name(out)[name]["clip_id"] if name else only_clip(out).name.removeprefix("clip-")


def published(out):
    """The rows of clips.csv, beats.csv and studies.csv, once they have caught up."""
    apical.open_results(out).write()
    return [table(out / f"{name}.csv") for name in ("clips", "beats", "studies")]


@contextmanager
def serving(out, *words):
    """The address of a real `apical view`."""
    with background(arguments("view", out, "--no-browser", *words)) as server:
        yield server.stdout.readline().split()[-1]


@contextmanager
def hosting(out, reader=None):
    """The address of the same viewer in this process, which is much quicker to start."""
    results = apical.open_results(out)
    keeper, outline = TableKeeper(results), partial(outline_in_full, results, model=None)
    app = make_app(results, "token", keeper, reader=reader, outline=outline)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    keeper.start()
    try:
        yield f"http://127.0.0.1:{server.port}/token/"
    finally:
        server.shutdown()
        keeper.close()


def observe_otherwise(out, name=None, clip=None, **changes):
    """Change what a stored clip's analysis saw, to plant a doubt or a refusal in it."""
    result = read_result(out / f"clip-{clip or clip_id(out, name)}")
    result = replace(result, observation=replace(result.observation, **changes))
    write_arrays(result)
    write_result(result, assess(result.observation))


def ask(address, body=None):
    """A running viewer's status and answer."""
    content = None if body is None else json.dumps(body).encode()
    request = Request(address, content, {"Content-Type": "application/json"})
    try:
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.status, json.load(answer)
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()


def plain(markup):
    """HTML as its words."""
    markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", markup)
    return " ".join(re.sub(r"<[^>]*>", " ", markup).split())
