"""Edit a clip through the viewer's routes, as its page does."""

import numpy as np

from apical.viewer.app import make_app
from tests.running import only_clip


class Tab:
    def __init__(self, out):
        self.client = make_app(out, "token", lambda: None).test_client()
        self.address = f"/token/clips/{only_clip(out).name.removeprefix('clip-')}"
        loaded = self.client.get(self.address).json
        self.clip, self.live, self.edits = loaded["clip"], loaded["live"], loaded["edits"]

    def save(self, status=200, **changes):
        answer = self.client.put(f"{self.address}/corrections", json=self.edits | changes)
        assert answer.status_code == status, answer.text
        if status == 200:
            self.edits |= changes | {"revision": answer.json["revision"]}
            self.live = answer.json["live"]
        return self.live["measurement"]

    def widened(self, frame, factor):
        points = np.reshape(self.clip["outlines"][frame], (-1, 2))
        points[:, 0] = points[:, 0].mean() + factor * (points[:, 0] - points[:, 0].mean())
        return {str(frame): points.tolist()}
