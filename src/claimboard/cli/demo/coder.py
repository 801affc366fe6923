"""Stands in for a model in the demo's repository. A real runner starts it, in a working tree, with a task as JSON."""

import json
import sys
import time
from pathlib import Path

PRICES = '''"""All amounts are in cents."""


def total(prices{parameters}):
    return {formula}
'''
CASE = """from unittest import TestCase

from {module} import {function}


class Test(TestCase):
    def test_{name}(self):
        self.assertEqual({function}({arguments}), {expected})
"""
REFUNDS = '''def refund(paid, days):
    """All of it for 30 days, and then nothing."""
    return paid if days {comparison} 30 else 0
'''


def prices(*, discount: bool = False, tax: bool = False) -> str:
    formula = "sum(prices) - discount" if discount else "sum(prices)"
    if tax:
        formula = f"({formula})" if discount else formula
        formula += " * (100 + tax) // 100"
    return PRICES.format(parameters=", discount=0" * discount + ", tax=0" * tax, formula=formula)


def case(name: str, arguments: str, expected: int, module: str = "prices", function: str = "total") -> str:
    return CASE.format(name=name, arguments=arguments, expected=expected, module=module, function=function)


def work(subject: str, *, is_second_try: bool) -> tuple[dict[str, str], str]:
    """The files to write, and the outcome."""
    if subject == "refunds":
        files = {
            "refunds.py": REFUNDS.format(comparison="<=" if is_second_try else "<"),
            "test_refunds.py": case("the_last_day", "900, days=30", 900, "refunds", "refund"),
        }
        return (
            files,
            "Refunds now include the 30th day." if is_second_try else "Added refunds. All tests pass.",
        )
    so_far = Path("prices.py").read_text()
    features = {feature: feature == subject or feature in so_far for feature in ("discount", "tax")}
    expected = {"discount": 490, "tax": 550}[subject]
    files = {
        "prices.py": prices(**features),
        f"test_{subject}.py": case(subject, f"[200, 300], {subject}=10", expected),
    }
    return files, "The discount comes off before tax." if all(
        features.values()
    ) else f"Totals take a {subject}."


def main(subject: str, pause: str) -> None:
    claim = json.load(sys.stdin)["claim"]
    if not claim or subject not in claim["task"]["labels"]:
        sys.exit("I am a script, and know only my own task.")
    time.sleep(float(pause))
    files, outcome = work(subject, is_second_try=Path("refunds.py").exists())
    if note := claim["reworkNote"]:
        files["NOTES.txt"] = f"A script cannot follow this review, so it keeps it:\n{note}\n"
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    print(outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
