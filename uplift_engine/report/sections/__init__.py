"""The report below its first screen. Each module gives the sections of one topic."""

from dataclasses import replace

from uplift_engine.report.figures import Section, Table
from uplift_engine.report.findings import Findings
from uplift_engine.report.sections import checks, doses, effects, models, money, rankings
from uplift_engine.report.words import outcome_of


def sections_of(findings: Findings) -> list[Section]:
    """The sections that apply. Results of an earlier run are not shown beside a later run's checks."""
    topics = (doses, rankings, money, effects, models) if findings.state == "ready" and findings.effects else ()
    outcome = outcome_of(findings)
    found = [section for topic in (*topics, checks) for section in topic.sections(findings, outcome)]
    filled = [
        Section(each.title, each.charts, [_trimmed(table) for table in each.tables if table.rows]) for each in found
    ]
    return [each for each in filled if each.charts or each.tables]


def _trimmed(table: Table) -> Table:
    """Without its empty columns."""
    kept = [column for column in zip(table.header, *table.rows, strict=True) if any(column[1:])]
    header, *rows = zip(*kept, strict=True)
    return replace(table, header=header, rows=rows)
