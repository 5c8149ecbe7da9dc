"""Choosing the solution among a reply's pieces of code."""

import re
import textwrap
from collections.abc import Iterable

from bohm.grading.extract import syntax
from bohm.grading.extract.blocks import fenced, looks_like_code, unfenced, unpacked

_READS = re.compile(r"\binput\b|\bstdin\b|\b(?:open|read)\(\s*0|fileinput")
_WRITES = re.compile(r"\b(?:print|stdout|write)\b")
_COUNTEREXAMPLE = re.compile(
    r"^[#* ]*(?:(?:an?|the|one) )?"
    r"(?:common (?:mistake|error|pitfall)|(?:wrong|incorrect|buggy) (?:way|version|approach)|do(?:n't| not) do this)"
    r"(?![^\n]*\b(?:fix|correct|instead|here|above))[^\n.]*\n+```\w*\n(?s:.*?)\n```",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST = 200_000
_MOST_BLOCKS = 40


def extract_program(reply: str, entry: str = "", opening: str = "", reads_input: bool = False) -> str | None:
    """The code that the reply offers as its solution, or None if it holds none.

    `entry` is the function that is wanted, and `opening` the problem's own code up to that function's body. Of several
    versions, the last counts. Code with a syntax error is still returned, so that it fails as itself.
    """
    reply = unpacked(reply[-_LONGEST:])
    if "```" in (rest := _COUNTEREXAMPLE.sub("", reply)):
        reply = rest
    blocks = [block for block in fenced(reply) if looks_like_code(block)][-_MOST_BLOCKS:]
    if reads_input:
        found = _program(blocks) if blocks else None
    else:
        found = _function(blocks, entry) or _body(blocks, entry, opening)
    if found or not looks_like_code(bare := unfenced(reply)):
        return found or (blocks[-1] if blocks else None)
    if not reads_input and (found := _function([bare], entry) or _body([bare], entry, opening)):
        return found
    return blocks[-1] if blocks else bare


def _program(blocks: list[str]) -> str:
    """The last block that reads input and writes output."""
    blocks = [textwrap.dedent(block) for block in blocks]
    if len(blocks) == 1:
        return blocks[0]

    def merit(block: str) -> tuple[bool, ...]:
        return bool(_READS.search(block) and _WRITES.search(block)), syntax.is_valid(block), bool(_WRITES.search(block))

    chosen = max(reversed(blocks), key=merit)
    return _with_helpers(chosen, (block for block in reversed(blocks) if block is not chosen), "")


def _function(blocks: list[str], entry: str) -> str | None:
    """The last block that writes the function out; or, if none is named, every block that defines anything."""
    blocks = [textwrap.dedent(block) for block in blocks]
    if not entry:
        valid = [block for block in blocks if syntax.defined_names(block)]
        return "\n".join(syntax.without_demonstration(block, "") for block in valid) or None
    defines = re.compile(rf"^[ \t]*(?:(?:async )?def|class) +{entry}\b|^{entry} *=", re.MULTILINE)
    versions = [block for block in reversed(blocks) if defines.search(block)]
    if not versions:
        return None
    chosen = max(versions, key=lambda block: syntax.is_written_out(block, entry)) if versions[1:] else versions[0]
    others = (block for block in reversed(blocks) if block is not chosen)
    return _with_helpers(syntax.without_demonstration(chosen, entry), others, entry)


def _with_helpers(program: str, others: Iterable[str], entry: str) -> str:
    """The program after those other blocks that define something it needs."""
    for block in others:
        if syntax.defined_names(block) & syntax.lacking_names(program):
            program = f"{syntax.without_demonstration(block, entry)}\n{program}"
    return program


def _body(blocks: list[str], entry: str, opening: str) -> str | None:
    """The problem's own code, completed by the last block that is a function's body, at whatever indent."""
    signatures = re.findall(r"^([ \t]*)def ", opening, re.MULTILINE)
    for block in reversed(blocks if signatures else []):
        indent, body = signatures[-1] + "    ", block.strip("\n")
        # Servers strip a reply's leading spaces, which leaves its first line alone unindented.
        for indented in (textwrap.indent(textwrap.dedent(body), indent), indent + body.lstrip()):
            if syntax.gives_result(program := f"{opening.rstrip()}\n{indented}\n", entry):
                return program
    return None
