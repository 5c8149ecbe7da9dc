"""A text as numbers. Saved policies depend on every detail here: a change raises `VERSION` in file.py."""

import re
from math import log1p, sqrt
from typing import NamedTuple
from unicodedata import normalize
from zlib import crc32

import numpy as np

from bohm.attribution.arrays import Floats, Ints

BUCKETS = 2**20
_READ = 1000  # characters at each end, so that a long text takes no longer
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese: a character is a word
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_DIGITS = b"0123456789"
_KINDS = (_DIGITS, b"\n", b"=+*/^<>\\$", b"()[]{}", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b",", b".", b"?")
SHAPES = 6 + 2 * len(_KINDS)


class Features(NamedTuple):
    buckets: Ints  # of its words and pairs of words, in order, each once
    strengths: Floats  # grows with how often each occurs
    shape: Floats  # its length, and how much of it is numbers, lines and symbols


def features_of(text: str) -> Features:
    unread = max(len(text) - 2 * _READ, 0)
    read = f"{text[:_READ]} {text[-_READ:]}" if unread else text
    read = normalize("NFC", read.strip().replace("\r\n", "\n"))
    spaced = " ".join(_WORD.findall(read.lower())).encode(errors="replace")
    words = np.fromiter(map(crc32, spaced.split()), np.int64)
    pairs = (words[:-1] * 1_000_003 + words[1:]) >> 7
    buckets, counts = np.unique(np.concatenate([words, pairs]) % BUCKETS, return_counts=True)
    lines = read.encode(errors="replace").split(b"\n")
    shape = [log1p(len(read) + unread), log1p(len(words)), len(buckets) / (2 * len(words) + 1), *_layout(lines)]
    return Features(buckets, 1 + np.log(counts), np.array(shape))


def _layout(lines: list[bytes]) -> list[float]:
    whole, first = b"\n".join(lines), lines[0]
    kinds = [_count(kind, whole) for kind in _KINDS]
    ends = [log1p(len(first)), log1p(len(lines[-1])), log1p(_count(_DIGITS, first))]
    return [*ends, *map(log1p, kinds), *(sqrt(count / (len(whole) + 1)) for count in kinds)]


def _count(kind: bytes, text: bytes) -> int:
    return len(text) - len(text.translate(None, kind))
