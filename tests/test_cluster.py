"""Training and recognition on a real Dask scheduler with two workers, on loopback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import BRIEF, SAID

import aar
from aar.progress import log
from aar.workers import _connect

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_local_model(corpus, brief, wav, monkeypatch):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        address, killed = cluster.scheduler_address, []

        def kill_one(record):
            if record.msg.startswith("Learning projections"):
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], signal.SIGKILL)
            return True

        monkeypatch.setattr(log, "filters", [kill_one])
        monkeypatch.chdir(corpus.parent)  # the workers stay where they were
        remote = aar.train(corpus.name, config=BRIEF, scheduler=address)
        monkeypatch.chdir(wav.parent)
        gaussians = {"weights": {"network": 0}}  # its network is hardly trained
        heard = aar.recognize(wav.name, remote, config=gaussians, scheduler=address)
        assert heard.text.split() == SAID
        assert killed and cluster.scheduler.n_tasks > 100
        _connect(address).close()
    # A process that compiles the kernels rounds differently, so the local run gets its own.
    local = wav.parent / "local"
    command = [sys.executable, "-m", "aar", "train", corpus, "-o", local, *brief]
    subprocess.run(command, check=True, capture_output=True)
    model = aar.load_model(local)
    assert remote.tuned == model.tuned
    for name, stream in model.acoustics.gmms.items():
        np.testing.assert_array_equal(remote.acoustics.gmms[name].gmm.means, stream.gmm.means)
    one, other = (own.acoustics.nnets["cepstra"].layers.last for own in (remote, model))
    np.testing.assert_array_equal(one, other)
