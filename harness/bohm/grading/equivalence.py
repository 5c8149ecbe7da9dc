"""Whether two expressions are the same. It runs in a helper process, as SymPy can take for ever."""

import logging

from math_verify import LatexExtractionConfig, parse, verify

logging.disable()


def equivalent(key: str, given: str) -> bool:
    return bool(verify(_parsed(key), _parsed(given), timeout_seconds=None))


def _parsed(latex: str) -> object:
    return parse(f"\\boxed{{{latex}}}", [LatexExtractionConfig(boxed_match_priority=0)], parsing_timeout=None)
