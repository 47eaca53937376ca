"""Run the command as a user does, and read what it wrote."""

import csv
import io
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import av
import pytest

from apical.cli.main import main
from apical.run.job import run_job
from apical.run.workers import Workers


def arguments(*words):
    return [sys.executable, "-m", "apical", *map(str, words)]


def command(*words, status=0, **options):
    done = subprocess.run(arguments(*words), capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def inline(*words, status=0):
    """As `command`, but quicker: in this process, which also does the workers' jobs."""
    with (
        patch("sys.argv", ["apical", *map(str, words)]),
        patch("apical.run.batch.local_workers", _no_workers),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    done = subprocess.CompletedProcess(words, stop.value.code, stdout.getvalue(), stderr.getvalue())
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


@contextmanager
def _no_workers(*_):
    def submit(job):
        (future := Future()).set_result(run_job(job))
        return future

    yield Workers(submit, lambda: 1)


@contextmanager
def background(words, **options):
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def by_name(out):
    return {Path(row["source"]).name: row for row in table(out / "clips.csv")}


def remux(video, path, late_s=0, rotation=0, **tags):
    """The same packets in a new file, with other tags, and perhaps another start or turn."""
    with av.open(video) as old, av.open(path, "w") as new:
        new.metadata.update(tags)
        stream = new.add_stream_from_template(old.streams.video[0])
        if rotation:
            stream.set_display_rotation(rotation)
        for packet in old.demux(video=0):
            if packet.size:
                late = round(late_s / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + late, packet.dts + late, stream
                new.mux(packet)
    return path


def only_clip(out):
    (folder,) = out.glob("clip-*")
    return folder


def tables(out):
    return [(out / name).read_text() for name in ("clips.csv", "beats.csv", "studies.csv")]
