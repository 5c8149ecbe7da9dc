"""Stable ids. Stored traces are matched by them, so the recipe cannot change without a migration."""

from hashlib import blake2b

import orjson


def digest(*parts: object) -> str:
    """Sixteen hex digits that stand for these JSON values, whatever the order of their keys."""
    return blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=8).hexdigest()
