"""Decode an audio track with FFmpeg. One scan finds its true times, and the places to seek to."""

import io
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

# Playlists and the like, which would have FFmpeg open other files or the network.
_REFERRING = {"concat", "dash", "hls", "image2", "imf", "lavfi", "mlv", "rtp", "rtsp", "sap", "sdp"}
_FORMATS = {name for names in av.formats_available for name in names.split(",")} - _REFERRING
_OPTIONS = {"format_whitelist": ",".join(sorted(_FORMATS)), "protocol_whitelist": "none"}
_STATE_A_LENGTH = {"mov", "matroska", "flac", "avi", "asf", "flv", "caf", "wv"}  # others guess it
_ADTS = ("aac", "mpegts")  # where each AAC packet has a header
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # left between joined files

_JITTER = 0.1  # seconds by which a timestamp may run ahead before that is a gap
_START_JITTER = 0.03
_RESTART = 1.0  # a timestamp this many seconds behind belongs to a new clock
_BROADCAST_RESTART = 10.0  # and so does one this far ahead in a broadcast, as in `ffmpeg`
_SEEK_STEP = 0.4  # seconds between seek points, which is enough for a codec to settle
_LOST_BYTES = 1024  # passed over in a gap, which shows that it is damage and not a pause
_MOST_FAILURES = 100  # in a row, to read a packet
_BLOCK = 2**14  # samples
_MOST_IDLE = 64  # open files


class _SeekPoint(NamedTuple):
    seconds: float
    number: int  # of the packet
    byte: int
    timestamp: int


class _Window(io.RawIOBase):
    """A range of a file's bytes, as a file."""

    def __init__(self, file: BinaryIO, span: range, name: str):
        self._file, self._span, self.name = file, span, name
        file.seek(span.start)

    def read(self, size: int = -1) -> bytes:
        left = max(self._span.stop - self._file.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = 0) -> int:
        place = offset + (0, self.tell(), len(self._span))[whence]
        return self._file.seek(self._span.start + place) - self._span.start if place >= 0 else -1

    def tell(self) -> int:
        return self._file.tell() - self._span.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()


class _Codec:
    def __init__(self, stream: Any):
        self._context = stream.codec_context
        self._setup = (0, 0)
        self._adts = self._context.name == "aac" and stream.container.format.name in _ADTS

    def decode(self, packet: Any) -> list[Any] | None:
        """A packet's frames, or None if it is damaged."""
        # FFmpeg's AAC codec keeps to its first sample rate, whatever later headers say.
        if self._adts and len(header := bytes(packet)[:4]) == 4 and header[0] == 0xFF:
            setup = (header[2], header[3] >> 6)
            if setup != self._setup:
                self._context, self._setup = av.CodecContext.create("aac", "r"), setup
        try:
            return self._context.decode(packet)
        except av.FFmpegError:
            return None


class Track:
    """The default audio track in a span of a file. Raises ValueError if none can be decoded."""

    # Containers stay open between excerpts: for MP3 and unindexed Matroska, a new one must read
    # from the start to seek, and a used one remembers the way.
    _idle: deque[tuple[Track, list[Any]]] = deque(maxlen=_MOST_IDLE)

    def __init__(self, opener: Callable[[], BinaryIO], span: range, suffix: str, overruns: bool):
        self._opener, self._span = opener, span
        self._name = "audio" + (suffix if suffix[1:].isalnum() else "")  # bare GSM has no header
        self._options = _OPTIONS | ({"ignore_length": "1"} if overruns else {})
        self._points: list[_SeekPoint] = []
        self._gaps: dict[int, float] = {}  # packet number -> its time, where silence precedes it
        self.seconds, self.rate, self.channels, self.damaged = 0.0, 0, 0, False
        with self._open() as container:
            tracks = container.streams.audio
            if not tracks:
                raise ValueError("it has no sound track")
            usable = [track for track in tracks if track.codec_context]
            if not usable:
                raise ValueError("its codec is not known")
            default = max(usable, key=lambda s: bool(s.disposition & s.disposition.default))
            self._index = default.index
            self.number, self.count = tracks.index(default) + 1, len(tracks)
            self._scan(container)
        if not self.rate:
            raise ValueError("none of it can be decoded")

    def _open(self) -> Any:
        window = _Window(self._opener(), self._span, self._name)
        try:
            return av.open(window, "r", container_options=self._options)
        except av.FFmpegError as error:
            window.close()
            raise ValueError(error.strerror) from None

    def _scan(self, container: Any) -> None:
        stream = container.streams[self._index]
        origin = None if container.start_time is None else container.start_time / av.time_base
        broadcast = container.format.flags & av.format.Flags.ts_discont.value
        codec = _Codec(stream)
        byte = -1
        kind = container.format.name.split(",")[0]
        silent_about_damage = kind == "matroska" and len(container.streams) == 1
        for number, packet in enumerate(self._packets(container)):
            frames = codec.decode(packet)
            if frames is None or packet.is_corrupt:
                self.damaged = self.damaged or not bytes(packet).startswith(_TAGS)
            if frames and frames[0].pts is not None and kind != "aac":  # its times are made up
                stamp = float(frames[0].pts * stream.time_base)
                origin = stamp if origin is None else origin
                ahead = stamp - origin - self.seconds
                if ahead < -_RESTART or (broadcast and ahead > _BROADCAST_RESTART):
                    origin += ahead
                elif ahead > (_JITTER if self.rate else _START_JITTER):
                    self.seconds = self._gaps[number] = self.seconds + ahead
                    is_lost = (packet.pos or 0) - byte > _LOST_BYTES + 8 * packet.size
                    if is_lost and self.rate and silent_about_damage:
                        self.damaged = True
            if packet.pos is not None and packet.pos > byte:  # packets may share a page
                byte = packet.pos
                due = not self._points or self.seconds >= self._points[-1].seconds + _SEEK_STEP
                if due and frames and packet.pts is not None:
                    self._points.append(_SeekPoint(self.seconds, number, byte, packet.pts))
            for frame in frames or []:
                self.seconds += frame.samples / frame.sample_rate
                self.rate = max(self.rate, frame.sample_rate)
                self.channels = max(self.channels, frame.layout.nb_channels)
        if kind in _STATE_A_LENGTH:
            self.damaged = self.damaged or _ends_early(container, stream, self.seconds)

    def _packets(self, container: Any) -> Iterator[Any]:
        """The track's packets, past any damage. The last is empty, and flushes the codec."""
        failures = 0
        while failures < _MOST_FAILURES:
            try:
                for packet in container.demux(container.streams[self._index]):
                    failures = 0
                    yield packet
                return
            except av.FFmpegError, IndexError:  # IndexError: a stream began in mid-file
                failures += 1
                self.damaged = True

    def blocks(self, first: int, rate: int, channels: int) -> Iterator[np.ndarray]:
        """(samples, channels) from sample `first` on, with silence in the gaps."""
        reached = first
        for (start, *_), run in groupby(self._frames(first / rate), key=lambda item: item[0]):
            at = round(start * rate)
            converter = av.AudioResampler("flt", rate=rate, frame_size=_BLOCK)
            while reached < at:
                size = min(at - reached, _BLOCK)
                yield np.zeros((size, channels), np.float32)
                reached += size
            for frame in chain((frame for _, frame in run), [None]):
                for part in converter.resample(frame):
                    samples = part.to_ndarray().reshape(part.samples, -1)[max(reached - at, 0) :]
                    at += part.samples
                    reached += len(samples)
                    if samples.shape[1] != channels:  # mono goes to every channel
                        samples = samples[:, np.arange(channels) % samples.shape[1]]
                    yield samples

    def _frames(self, start: float) -> Iterator[tuple[tuple, Any]]:
        """Frames from `start` or before, each after its run's start time and sample format."""
        place = bisect_right(self._points, start, key=lambda point: point.seconds) - 1
        with self._packets_from(place) as (codec, packets, seconds):
            run: tuple = ()
            for number, packet in packets:
                if number in self._gaps:
                    seconds, run = self._gaps[number], ()
                for frame in codec.decode(packet) or []:
                    form = (frame.sample_rate, frame.layout.name, frame.format.name)
                    if run[1:] != form:
                        run = (seconds, *form)
                    seconds += frame.samples / frame.sample_rate
                    frame.pts = None
                    yield run, frame

    @contextmanager
    def _packets_from(self, place: int) -> Iterator[tuple[_Codec, Iterator, float]]:
        """A codec, the numbered packets from a seek point on, and that point's time."""
        if place < 2:
            with self._open() as container:
                codec = _Codec(container.streams[self._index])
                yield codec, enumerate(self._packets(container)), 0.0
            return
        before, settling, point = self._points[place - 2 : place + 1]
        container = self._take_idle() or self._open()
        with suppress(av.FFmpegError):
            container.seek(before.timestamp, stream=container.streams[self._index])
        if not (settled := self._settle(container, settling, point)):
            container.close()  # its timestamps start again somewhere, so pass over packets instead
            container = self._open()
            if not (settled := self._settle(container, settling, point)):
                raise ValueError("it changed while it was read")
        try:
            yield *settled, point.seconds
        finally:
            self._idle.append((self, [container]))

    def _settle(
        self, container: Any, start: _SeekPoint, end: _SeekPoint
    ) -> tuple[_Codec, Iterator] | None:
        """A codec run between two points, and the packets after. None if a seek overshot."""
        codec = _Codec(container.streams[self._index])
        packets = self._packets(container)
        started = False
        for packet in packets:
            if started and packet.pos == end.byte:
                return codec, enumerate(chain([packet], packets), end.number)
            if (packet.pos or 0) >= end.byte:
                break
            started = started or packet.pos == start.byte
            if started:
                codec.decode(packet)
        return None

    def _take_idle(self) -> Any:
        for track, containers in self._idle.copy():
            if track is self:
                with suppress(IndexError):  # another thread has it
                    return containers.pop()
        return None


def _ends_early(container: Any, stream: Any, seconds: float) -> bool:
    """Whether the track is shorter than the file says. Beside video, only its own length tells."""
    if stream.duration and container.format.name != "asf":  # there it is the whole file's
        stated = float(stream.duration * stream.time_base)
    elif tag := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
        stated = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        stated -= (container.start_time or 0) / av.time_base
    else:
        stated = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
    return stated > seconds + 0.5
