"""The default prompts, and how any prompt is filled in."""

import re
from collections.abc import Mapping

from pydantic import AfterValidator

from bohm.errors import suggest

# The problem comes first, so that a server's prefix cache serves every menu of one problem.
PICK = """\
You route problems to tools. Read the problem, then choose the one tool most likely to solve it.

Problem:
{problem}

Tools:
{menu}"""

READ_BACK = """\
You check answers. Read the problem and the answer, then judge whether the answer is correct.

Problem:
{problem}

Answer:
{answer}"""

ANSWER = "{problem}\n\n{instruction}"

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, **values: str) -> str:
    """One pass, so that braces in a problem, or in a template's own LaTeX or JSON, stay as they are."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def posed(template: str, problem: str, instruction: str = "") -> str:
    return fill(template, problem=problem, instruction=instruction).rstrip()


def holding(*names: str) -> AfterValidator:
    """Checks that a template has these placeholders."""

    def check(template: str) -> str:
        for name in names:
            if f"{{{name}}}" not in template:
                near = [found for found in _PLACEHOLDER.findall(template) if "Did you" in suggest(found, [name])]
                raise ValueError(f"the prompt needs {{{name}}} in it" + (f", not {{{near[0]}}}." if near else "."))
        return template

    return AfterValidator(check)


def menu_text(menu: Mapping[str, str]) -> str:
    return "\n".join(f"- {name}: {description}" if description else f"- {name}" for name, description in menu.items())
