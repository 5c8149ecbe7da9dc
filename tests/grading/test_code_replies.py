import json

import pytest

DOUBLE = "def f(x):\n    return 2 * x"


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps({"code": DOUBLE}),
        json.dumps({"explanation": "f(x) doubles x.", "solution": {"code": f"```python\n{DOUBLE}\n```"}}, indent=2),
        f"Here you are:\n```json\n{json.dumps({'language': 'python', 'code': DOUBLE}, indent=2)}\n```",
        f'{{"code": "{DOUBLE}"}}',
        json.dumps({"completion": "    return 2 * x"}),
        f'```python\n{DOUBLE}\n```\nOutput:\n```json\n{{"call": "f(2)"}}\n```',
        f"```python\n{DOUBLE}\n```\nA wrong way would be:\n```python\ndef f(x):\n    return 0\n```",
        f"```python\ndef f(x): return 0\n```\nThe buggy version above is fixed here:\n```python\n{DOUBLE}\n```",
        f"```python title='f.py'\n{DOUBLE}\n```\n**Example**\n```python\n>>> f(2)\n4\n```",
        f"```python\n{DOUBLE}\n```\nTests:\n```python\nfrom lib import f\ndef test_f():\n    assert f(1) == 2\n```",
        "> ```python\n> def f(x):\n>     return 2 * x\n> ```",
        f"<answer>\n{DOUBLE}\n</answer>",
        f"<solution>{DOUBLE}</solution>",
        "Use `def f(x): return 2 * x`.",
        f"```bash\npip install nothing\n```\n```python\n# f.py\n{DOUBLE}\n```\n**Complexity:** O(1)",
    ],
)
def test_code_is_found_in_json_tags_and_quotes_and_beside_counterexamples(judge, script, reply):
    grade = judge(script(opening="def f(x):\n"), reply)
    assert grade.passed, grade
