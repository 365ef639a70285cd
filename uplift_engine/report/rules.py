"""The policy tree in plain words."""

import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from uplift_engine.engines.engine import engines
from uplift_engine.report.findings import Findings
from uplift_engine.report.words import arm_words, listed, named


def rule_words(rule_sql: str, findings: Findings) -> str:
    """As a list of cases, of which the first that holds applies. So a missing value goes where it goes in SQL."""
    cases, dialect = [], findings.warehouse.dialect
    for plain, escaped in engines()[dialect].escapes:  # sqlglot does not read these
        rule_sql = rule_sql.replace(escaped, plain)
    leaves = list(_leaves(sqlglot.parse_one(rule_sql, read=dialect).transform(_as_plain_text), []))
    while len(leaves) > 1 and leaves[-2][1] == leaves[-1][1]:  # the last case covers it
        del leaves[-2]
    for conditions, arm in leaves:
        action = "do not treat" if arm == findings.control else f"give {arm_words(arm, findings)}"
        cases.append(f"if {listed(conditions)}, {action}" if conditions else action)
    return "; otherwise, ".join(cases)


def _leaves(node: exp.Expression, conditions: list[str]) -> Iterator[tuple[list[str], str]]:
    if not isinstance(node, exp.Case):
        yield conditions, node.name
        return
    for branch in node.args["ifs"]:
        yield from _leaves(branch.args["true"], [*conditions, _condition(branch.this)])
    yield from _leaves(node.args["default"], conditions)


def _condition(node: exp.Expression) -> str:
    feature = named(node.find(exp.Column).name)
    if isinstance(node, exp.In):
        return f"{feature} is {' or '.join(named(level.name) for level in node.expressions)}"
    if isinstance(node, exp.LTE | exp.GT):
        threshold = "-" * bool(node.find(exp.Neg)) + node.expression.find(exp.Literal).name  # it may stand in a cast
        return f"{feature} is {'above' if isinstance(node, exp.GT) else 'at most'} {threshold}"
    return f"{feature} is {'missing' if isinstance(node, exp.Is) else 'true'}"


def _as_plain_text(node: exp.Expression) -> exp.Expression:
    if not isinstance(node, exp.UnicodeString):
        return node
    return exp.Literal.string(re.sub(r"\\([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), node.name))
