import json
from pathlib import Path

import pytest

from console.loop.marker import ask_gate

CASES = json.loads((Path(__file__).parents[1] / "data/gate-cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_gate_answers_as_engrams_own_did(case, tmp_path):
    for name, text in case["files"].items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    answer = ask_gate(str(tmp_path), case["now"])
    assert {key: getattr(answer, key) for key in case["expect"]} == case["expect"]
