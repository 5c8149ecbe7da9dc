"""A policy as data: JSON that holds names and numbers, and neither code nor text of any problem."""

from base64 import b64decode, b64encode
from typing import Any
from zlib import crc32

import numpy as np
import orjson
from numpy.typing import NDArray

from bohm.errors import BohmError
from bohm.policy.beliefs import Beliefs
from bohm.policy.features import SHAPES
from bohm.policy.lesson import Lesson, Predictor, SeenProblems

FORMAT = "bohm-policy"
VERSION = 1


def _layout(tools: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The type and shape of each array."""
    return {
        "buckets": ("<i4", (-1,)),
        "rarity": ("<f2", (-1,)),
        "word_weights": ("<f2", (-1, 2 * tools)),
        "shape_range": ("<f8", (2, SHAPES)),
        "shape_weights": ("<f8", (SHAPES, 2 * tools)),
        "base": ("<f8", (2 * tools,)),
        "price": ("<f8", ()),
        "head_start": ("<f8", (tools,)),
        "salt": ("<u8", (1,)),
        "digests": ("<u8", (-1,)),
        "surplus": ("<f8", (tools,)),
        "evidence": ("<f8", (tools,)),
    }


def encoded(lesson: Lesson, beliefs: Beliefs) -> bytes:
    values = vars(lesson) | vars(lesson.predictor) | vars(lesson.seen) | vars(beliefs)
    raw = {name: np.asarray(values[name], kind).tobytes() for name, (kind, _) in _layout(len(lesson.tools)).items()}
    arrays = {name: b64encode(data).decode() for name, data in raw.items()}
    head = {"format": FORMAT, "version": VERSION, "tools": lesson.tools, "checksum": crc32(b"".join(raw.values()))}
    return orjson.dumps(head | {"arrays": arrays}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def decoded(content: bytes, where: object) -> tuple[Lesson, Beliefs]:
    try:
        saved = orjson.loads(content.decode("utf-8-sig"))
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise BohmError(f"{where} is not a policy. Give a file that `bohm learn` or Policy.save wrote.")
        if saved["version"] > VERSION:
            raise BohmError(
                f"{where} is a policy of version {saved['version']}, and this bohm reads up to {VERSION}. Upgrade bohm."
            )
        return _parts(saved)
    except (KeyError, TypeError, ValueError) as error:
        raise BohmError(
            f"{where} is damaged, or not a policy ({error}). Restore a copy, or make it again with `bohm learn`."
        ) from None


def _parts(saved: dict[str, Any]) -> tuple[Lesson, Beliefs]:
    tools = tuple(saved["tools"])
    arrays: dict[str, NDArray[Any]] = {}
    checksum = 0
    for name, (kind, shape) in _layout(len(tools)).items():
        raw = b64decode(saved["arrays"][name], validate=True)
        arrays[name], checksum = np.frombuffer(raw, kind).reshape(shape), crc32(raw, checksum)
    if checksum != saved["checksum"]:
        raise ValueError("its numbers do not match its checksum")
    fit = len(arrays["buckets"]) == len(arrays["rarity"]) == len(arrays["word_weights"])
    if not fit or not all(np.isfinite(array).all() for array in arrays.values()) or arrays["evidence"].min() < 0:
        raise ValueError("its numbers are out of range")
    beliefs = Beliefs(arrays.pop("surplus").copy(), arrays.pop("evidence").copy())
    seen = SeenProblems(arrays.pop("salt"), arrays.pop("digests"))
    price, head_start = float(arrays.pop("price")), arrays.pop("head_start")
    return Lesson(tools, Predictor(**arrays), price, head_start, seen), beliefs
