"""The report below its first screen. Each module gives the sections of one topic."""

from dataclasses import replace

from uplift_engine.report.figures import Section, Table
from uplift_engine.report.findings import Findings
from uplift_engine.report.sections import checks, doses, effects, models, money, outcomes, rankings
from uplift_engine.report.words import Outcome, outcome_of


def sections_of(findings: Findings) -> list[Section]:
    """The sections that apply. Results of an earlier run are not shown beside a later run's checks."""
    topics = (
        (doses, money, rankings, effects, outcomes, models) if findings.state == "ready" and findings.effects else ()
    )
    outcome = outcome_of(findings)
    found = [section for topic in (*topics, checks) for section in topic.sections(findings, outcome)]
    filled = [
        Section(
            each.title,
            [replace(chart, note=outcome.reworded(chart.note)) for chart in each.charts],
            [_finished(table, outcome) for table in each.tables if table.rows],
            outcome.reworded(each.answer),
        )
        for each in found
    ]
    return [each for each in filled if each.charts or each.tables or each.answer]


def _finished(table: Table, outcome: Outcome) -> Table:
    """Without its empty columns, and in the reader's words."""
    kept = [column for column in zip(table.header, *table.rows, strict=True) if any(column[1:])]
    header, *rows = zip(*kept, strict=True)
    return replace(table, header=list(map(outcome.reworded, header)), rows=rows, note=outcome.reworded(table.note))
