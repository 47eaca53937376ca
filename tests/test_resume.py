"""Whatever stops a run, the same command finishes it and gives the same tables."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from filelock import FileLock

import apical
from apical.core.errors import ApicalError
from apical.core.settings import Settings
from apical.observe.ventricle.card import BUNDLED, read_card
from apical.run import cluster
from apical.run.job import Job, run_job
from apical.run.workers import Workers, start_pool
from tests import files
from tests.running import (
    arguments,
    background,
    by_name,
    command,
    inline,
    only_clip,
    tables,
    wait_for,
)

CLIPS = 5


@pytest.fixture(scope="module")
def export(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    for index in range(CLIPS):
        files.write_dicom(folder / f"IM{index}", np.tile(np.roll(demo.frames, index, 2), (3, 1, 1)))
    return folder


@pytest.fixture(scope="module")
def expected(export, tmp_path_factory):
    out = tmp_path_factory.mktemp("whole")
    inline("analyze", export, "-o", out)
    return tables(out)


def begun(out):
    return wait_for(lambda: list(out.glob("clip-*/result.json")))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_is_finished(stop, export, expected, tmp_path):
    words = ("analyze", export, "-o", tmp_path, "--workers", 1)
    with background(arguments(*words), stderr=subprocess.PIPE) as run:
        first = begun(tmp_path)[0]
        written, workers = first.stat().st_mtime_ns, psutil.Process(run.pid).children()
        run.send_signal(stop)
        assert "Traceback" not in run.communicate()[1]
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    inline(*words)
    assert tables(tmp_path) == expected
    assert first.stat().st_mtime_ns == written
    assert not list(tmp_path.rglob(".partial*"))


def test_a_run_that_could_not_write_is_finished(export, expected, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = command("analyze", export, "-o", tmp_path, status=1, preexec_fn=small_disk)
    assert "cannot write" in done.stderr
    inline("analyze", export, "-o", tmp_path)
    assert tables(tmp_path) == expected


def test_only_what_changed_is_done_again(demo, tmp_path):
    source, out = files.write_dicom(tmp_path / "in" / "a", demo.frames), tmp_path / "out"

    def analysed(*options):
        return "1 analysed" in inline("analyze", source.parent, "-o", out, *options).stdout

    assert analysed() and not analysed()
    source.touch()
    assert not analysed()
    source = source.rename(source.with_name("b"))
    assert not analysed() and list(by_name(out)) == ["b"]
    (only_clip(out) / "result.json").unlink()
    assert analysed()
    assert analysed("--view", "A2C") and by_name(out)["b"]["view"] == "A2C"
    files.write_dicom(source, demo.frames[::-1])
    assert analysed("--view", "A2C")


def test_earlier_inputs_keep_their_rows(demo, out, tmp_path):
    inline("analyze", files.write_dicom(tmp_path / "new", demo.frames), "-o", out)
    assert {name: row["status"] for name, row in by_name(out).items()} == {
        "cine.dcm": "ok",
        "new": "ok",
    }


def test_a_second_run_on_one_folder_is_turned_away(export, out):
    before = tables(out)
    with FileLock(out / ".run.lock"):
        assert "another run" in inline("analyze", export, "-o", out, status=2).stderr
    assert tables(out) == before


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EAGAIN])
def test_a_drive_that_cannot_lock_gets_a_prompt_message(number, export, out, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    assert "cannot lock files" in inline("analyze", export, "-o", out, status=2).stderr
    with pytest.raises(ApicalError, match="cannot lock files"):
        apical.open_results(out).write()


def misbehave(job):
    if job.source.name == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    if job.source.name == "hangs":
        signal.pause()
    return run_job(job)


def test_a_crash_or_a_hang_costs_one_clip(export, tmp_path):
    sources = [Path("crashes"), Path("hangs"), export / "IM0"]
    jobs = [
        Job(source, tmp_path, "0" * 16, Settings(), None, read_card().identity, "cpu")
        for source in sources
    ]
    with start_pool(1, 1) as pool:

        def submit(job):
            return pool.schedule(misbehave, [job], timeout=1 if job.source.name == "hangs" else 300)

        outcomes = [
            (r.status or r.record.status, r.reason, r.final)
            for _, r in Workers(submit, lambda: 1).outcomes(jobs)
        ]
    assert [(status, final) for status, _, final in outcomes[:2]] == [("failed", False)] * 2
    assert "crashed" in outcomes[0][1] and "hung" in outcomes[1][1]
    assert outcomes[2][0] in ("ok", "review")


def test_dask_gives_the_same_tables_though_a_worker_is_killed(export, expected, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=0, **options) as local:
        address, out = local.scheduler_address, tmp_path / "out"
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1"]
        worker += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        with background(worker) as doomed, background(worker):
            local.wait_for_workers(2, timeout=120)
            with background(arguments("analyze", export, "-o", out, "--scheduler", address)) as run:
                begun(out)
                doomed.kill()
                assert run.wait(300) == 0
    assert tables(out) == expected


def test_a_dask_workers_dead_child_costs_no_clip(export, tmp_path):
    jobs = [
        Job(export / f"IM{n}", tmp_path, str(n) * 16, Settings(), None, read_card().identity, "cpu")
        for n in range(2)
    ]
    before = set(psutil.Process().children())
    assert cluster._run_apart(cluster._Unnamed(jobs[0]), 300).record
    for child in set(psutil.Process().children()) - before:
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    assert cluster._run_apart(cluster._Unnamed(jobs[1]), 300).record
    vars(cluster._per_thread).pop("pool").stop()


def test_a_scheduler_with_no_workers_says_so(export, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address=None
    ) as idle:
        words = ("--scheduler", idle.scheduler_address, "--timeout", 1)
        assert "no workers" in command("analyze", export, "-o", tmp_path, *words, status=2).stderr


def test_a_worker_with_another_model_stops_the_run(export, tmp_path):
    job = Job(export / "IM0", tmp_path, "0" * 16, Settings(), BUNDLED, "another", "cpu")
    with pytest.raises(ApicalError, match="another model"):
        run_job(job)
