"""Compare what an audio file's header claims with what the file holds.

Codecs believe the header, and say nothing when a file was cut off, left unfinished or joined.
"""

import math
import re
import zlib
from mmap import mmap
from typing import NamedTuple

Content = bytes | mmap

# For a longer MP3 or Ogg file, one exact scan costs little beside the seeks that it makes safe.
_SHORT_BYTES = 2**19
_UNKNOWN_SIZE = 0x7FFF_0000  # a program that writes to a pipe puts this or more
_MOST_TAG_BYTES = 512  # after the audio
_FLAC_START = re.compile(rb'fLaC[\x00\x80]\x00\x00"')
_XING_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\3\7\13\17]....(....)", re.DOTALL)
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Framing(NamedTuple):
    plain: bool = True  # whether libsndfile would be right about its length
    damaged: bool = False
    joins: tuple[int, ...] = ()  # the bytes at which further whole files begin
    overruns: bool = False  # a WAV file whose audio goes on past its stated size


def examine(data: Content, suffix: str) -> Framing:
    if data[:4] == b"RIFF":
        return _wav(data)
    if data[:4] == b"OggS":
        return _ogg(data)
    if data[:4] == b"fLaC":
        joins = tuple(match.start() for match in _FLAC_START.finditer(data, 4))
        return Framing(plain=not joins, joins=joins)
    if data[:7] == b"NIST_1A":
        return _sphere(data)
    if data[:3] == b"ID3" or data[0] == 0xFF or suffix == ".mp3":
        return _mp3(data)
    return Framing()


def _wav(data: Content) -> Framing:
    joins, compressed = [], False
    at = 12  # past the RIFF header
    while at + 8 <= len(data):
        name, size = data[at : at + 4], int.from_bytes(data[at + 4 : at + 8], "little")
        end = at + 8 + size
        if name == b"fmt ":
            compressed = data[at + 8 : at + 10] in (b"\x50\0", b"\x55\0")  # MPEG audio
        elif name == b"RIFF":
            joins.append(at)
            end = at + 12
        elif name == b"data" and end > len(data):
            plain = not (compressed or joins)
            return Framing(plain, damaged=size < _UNKNOWN_SIZE, joins=tuple(joins))
        elif name == b"data" and not joins and _audio_follows(data, end, size):
            return Framing(plain=False, damaged=size < _UNKNOWN_SIZE, overruns=True)
        elif not name.strip(b"\0"):  # padding
            break
        at = end + end % 2
    return Framing(plain=not (compressed or joins), joins=tuple(joins))


def _audio_follows(data: Content, end: int, size: int) -> bool:
    if len(data) - end <= (_MOST_TAG_BYTES if size else 0):
        return False
    chunk = re.match(rb"\0?(?:ID3|[\w ]{4}(....))", data[end : end + 9], re.DOTALL)
    return not chunk or int.from_bytes(chunk[1] or b"", "little") > len(data) - end


def _sphere(data: Content) -> Framing:
    header = data[:1024]
    if b"shorten" in header:
        return Framing(plain=False)
    factors = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -i (\d+)", header)
    return Framing(damaged=len(header) + math.prod(map(int, factors)) > len(data))


def _ogg(data: Content) -> Framing:
    joins, damaged = [], False
    at, flags = 0, _OGG_FIRST_PAGE
    following: dict[bytes, int] = {}  # each stream's next page number
    while 0 <= at <= len(data) - 27:
        opening, flags = flags & _OGG_FIRST_PAGE, data[at + 5]
        stream, number = data[at + 14 : at + 18], int.from_bytes(data[at + 18 : at + 22], "little")
        if flags & _OGG_FIRST_PAGE and not opening:
            joins.append(at)
        elif number > 2 and following.get(stream) not in (2, number):  # a broadcast starts anywhere
            damaged = True
        following[stream] = number + 1
        body = at + 27 + data[at + 26]
        end = body + sum(data[at + 27 : body])
        if not _intact(data[at:end]):
            damaged, end = True, at + 4
        at = data.find(b"OggS\0", end)
    damaged = damaged or not flags & _OGG_LAST_PAGE
    plain = len(data) <= _SHORT_BYTES and len(following) == 1 and not (joins or damaged)
    return Framing(plain, damaged, tuple(joins))


def _intact(page: bytes) -> bool:
    """Ogg's checksum is zlib's with the bits of each byte mirrored, and with no inversions."""
    blanked = (page[:22] + bytes(4) + page[26:]).translate(_MIRRORED)
    checksum = zlib.crc32(blanked, 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return checksum.to_bytes(4).translate(_MIRRORED) == page[22:26]


def _mp3(data: Content) -> Framing:
    """Its length is known only if a Xing header counts its frames and the right number of bytes."""
    start = 0
    if data[:3] == b"ID3":
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(data[6:10][::-1]))
    header = _XING_HEADER.search(data[start : start + 64])
    if not header:
        return Framing(plain=False)
    spare = len(data) - start - int.from_bytes(header[1])
    plain = 0 <= spare <= _MOST_TAG_BYTES and len(data) <= _SHORT_BYTES
    return Framing(plain, damaged=spare < -_MOST_TAG_BYTES)
