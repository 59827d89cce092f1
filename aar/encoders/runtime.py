"""Run an encoder on ONNX Runtime: in integers on a processor, or in half precision on a GPU."""

import inspect
import io
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any, BinaryIO

import numpy as np

from aar.encoders.base import EncoderIdentity
from aar.encoders.conversion import Converted, load_converted
from aar.encoders.graph import INPUT, Graph, Precision
from aar.encoders.hub import Checkpoint, reading
from aar.errors import AarError
from aar.progress import log
from aar.workers import occupancy

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and starts with the import
import onnxruntime

onnxruntime.disable_telemetry_events()  # some Windows builds do not read that variable

_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "DmlExecutionProvider", "WebGpuExecutionProvider")
_MOST_RUNS = 4  # chunks at once, which bounds the memory; further cores help with these


class OnnxEncoder(ABC):
    """What the pretrained kinds share. Each computes its features, and builds its graph."""

    used: re.Pattern[str]  # these three are as for `Checkpoint`
    layers_key: str
    best_depths: tuple[float, float]

    def __init__(self, wanted: EncoderIdentity):
        self.checkpoint = Checkpoint(wanted, self.used, self.layers_key, self.best_depths)
        self.identity = self.checkpoint.identity
        self.settings, self.layer = self.checkpoint.settings, self.checkpoint.layer
        self._provider, self._precision = choose_device()
        device = self._provider.removesuffix("ExecutionProvider").lower()
        self.runtime = f"ONNX Runtime, {device}, {self._precision}"
        self._most_runs = _MOST_RUNS if self._provider == _CPU else 1  # a chunk fills a GPU
        self._turns, self._opening = Semaphore(self._most_runs), Lock()
        self._sessions: dict[int, Any] = {}  # one at most, by its number of threads
        self._converted = self._convert()

    @abstractmethod
    def build(self, graph: Graph) -> list[str]:
        """Add the nodes, from `INPUT` on. Returns the hidden states, in transformers' order."""

    def run(self, features: np.ndarray, longest: int, stride: int = 1) -> np.ndarray:
        """(outputs, width) float16, one for `stride` frames; in parts of up to `longest`."""
        outputs = -(-len(features) // stride)
        parts = np.array_split(np.arange(outputs), -(-outputs // longest))
        inputs = np.split(features.astype(np.float32), [stride * part[0] for part in parts[1:]])
        with self._turns:
            session = self._session()
            encoded = [session.run(None, {INPUT: part})[0] for part in inputs]
        return np.concatenate(encoded, dtype=np.float16)

    def _session(self) -> Any:
        """Each caller computes on its own thread, and they share a pool for the idle cores."""
        idle = occupancy.cores - min(occupancy.tasks, self._most_runs)
        threads = 1 + idle if self._provider == _CPU else 1
        with self._opening:
            if threads not in self._sessions:
                self._sessions.clear()  # each holds a copy of the weights
                if self._converted.content is None and not self._converted.path.exists():
                    self._converted = self._convert()  # the cache was cleared meanwhile
                try:
                    self._sessions[threads] = _open(self._converted, self._provider, threads)
                except Exception as error:  # the runtime's errors have no common class
                    raise AarError(
                        f"{self.identity.name}: {self.runtime} cannot load it "
                        f"({' '.join(str(error).split())}); free some memory, or set "
                        "`encoder.name` in --config to a sound copy"
                    ) from None
            return self._sessions[threads]

    def _convert(self) -> Converted:
        def write(file: BinaryIO, file_name: str) -> bytes:
            graph = Graph(self.checkpoint, self._precision, file, file_name)
            with reading(self.identity.name, (KeyError, ValueError, TypeError)):
                states = self.build(graph)[self.checkpoint.first_layer : self.layer + 1]
                return graph.serialize(graph.add("Mean", *states))

        # With the code in the key, no release reads what another has converted differently.
        code = [Path(inspect.getfile(c)).read_bytes() for c in (Graph, OnnxEncoder, type(self))]
        key = f"{self.identity.sha256} {self.identity.layer} {self.settings} {self._precision}"
        return load_converted(self.identity.name, b"".join([key.encode(), *code]), write)


@cache
def choose_device() -> tuple[str, Precision]:
    """The execution provider, and the fastest precision in which it is right."""
    inputs, weight = np.ones((4, 64), np.float32), np.full((64, 16), 127, np.int8)
    for provider in (gpu for gpu in _GPUS if gpu in onnxruntime.get_available_providers()):
        with suppress(Exception):  # each driver fails in its own way
            if provider == "CUDAExecutionProvider":
                onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
            session = _open_small(lambda graph: graph.add("Neg", INPUT), provider)
            session.run(None, {INPUT: inputs})
            if provider in session.get_providers():
                return provider, "float16"
        log.warning("%s does not start, so it is not used; check the GPU's driver", provider)
    # An x86 processor without VNNI adds pairs of products in 16 bits, which 8-bit weights overflow.
    steps = np.ones(16, np.float32)
    session = _open_small(lambda graph: graph.integer_matmul(INPUT, weight, steps), _CPU)
    exact = np.allclose(session.run(None, {INPUT: inputs})[0], inputs @ weight)
    return _CPU, "int8" if exact else "int7"


def _open_small(build: Callable[[Graph], str], provider: str) -> Any:
    """A session for a graph that is too small to need a file of weights."""
    graph = Graph({}, "float32", io.BytesIO(), "")
    return _open(Converted(graph.serialize(build(graph)), Path()), provider, 1)


def _open(converted: Converted, provider: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised too
    options.enable_mem_pattern = False  # it plans for one length, and chunks differ
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between chunks
    path, content = converted.path, converted.content
    if content is None:
        folder_key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(folder_key, str(path.parent))
    else:
        options.add_external_initializers_from_files_in_memory(
            [path.name], [content], [len(content)]
        )
    return onnxruntime.InferenceSession(converted.graph, options, [provider], enable_fallback=False)
