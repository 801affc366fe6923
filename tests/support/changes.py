"""Changes that wait for a review, with real patches."""

import difflib

TAX = '''from decimal import Decimal


def total(lines):
    """The sum of an invoice."""
    return sum(line.price for line in lines)
'''
TAXED = '''from decimal import Decimal

RATES = {"DE": Decimal("0.19"), "FR": Decimal("0.20")}


def total(lines, country):
    """The sum of an invoice, with VAT."""
    net = sum(line.price for line in lines)
    return round(net * (1 + RATES[country]), 2)  # Whole cents
'''


def part(path, old, new):
    """One file of a patch. Without `old`, the file is new."""
    sides = ([f"{line}\n" for line in text.split("\n")[:-1]] for text in (old, new))
    hunks = "".join(difflib.unified_diff(*sides, f"a/{path}" if old else "/dev/null", f"b/{path}"))
    return f"diff --git a/{path} b/{path}\n{'' if old else 'new file mode 100644' + chr(10)}{hunks}"


def found(files, **more):
    """What a runner reports of these files, each of which is a path with its old and its new text."""
    listed = [{"path": path, "status": "modified" if old else "added"} for path, (old, _) in files.items()]
    patch = "".join(part(path, *texts) for path, texts in files.items())
    return {"files": listed, "patch": patch, "reviewAll": True} | more


def to_review(runner, files, key=None, result="passed", receipt=None, **more):
    key = key or runner.add("Add tax to invoices")
    runner.work(key, **receipt or {})
    assert runner.verify(key, result, **found(files, **more)) == "review"
    return key
