"""Average effects: of each arm, between arms, and within segments."""

from collections.abc import Iterator

from uplift_engine.report.figures import Chart, Section, Table, intervals
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.words import Outcome, named, number, p_value, with_range


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    if findings.effects and not findings.dose:
        segments = (_segment(findings, outcome, name) for name in findings.plan.segments)
        tables = [_arms(findings, outcome), _pairs(findings, outcome), *segments]
        yield Section("How large is the effect?", list(_charts(findings, outcome)), tables)


def _charts(findings: Findings, outcome: Outcome) -> Iterator[Chart]:
    title = f"Effect ({outcome.effect_unit})"
    note = f"The change in {outcome.name} against {named(findings.control)}. Whiskers are 95% ranges."
    drawn = intervals(findings.effects, findings.arms, "effect", outcome.scale, title)
    yield Chart("average_effects", "Average effect", "uplift_average_effects", drawn, note)

    for segment, arm in ((segment, arm) for segment in findings.plan.segments for arm in findings.arms):
        if rows := findings.rows("uplift_segment_effects", "level", arm=arm, segment=segment):
            differing = sum(map(_differs, rows))
            note = f"{differing or 'None'} of these {len(rows)} differ from the rest by more than chance."
            drawn = intervals(rows, [str(row["level"]) for row in rows], "effect", outcome.scale, title)
            yield Chart(
                f"segments:{segment}:{arm}", f"Effect by {segment}: {arm}", "uplift_segment_effects", drawn, note
            )


def _differs(row: Row) -> bool:
    return row["p_value_gap_corrected"] is not None and row["p_value_gap_corrected"] < 0.05


def _segment(findings: Findings, outcome: Outcome, segment: str) -> Table:
    cells = [
        [
            str(row["level"]),
            row["arm"] * (len(findings.arms) > 1),
            number(row["n_treated"]),
            number(row["n_control"]),
            with_range(row, "effect", outcome.scale),
            "yes" if _differs(row) else "not clearly",
        ]
        for row in findings.rows("uplift_segment_effects", "arm", "level", segment=segment)
    ]
    header = ["Segment", "Arm", "Treated units", "Control units", f"Effect ({outcome.effect_unit})", "Unlike the rest"]
    return Table(f"Segments by {segment}", "uplift_segment_effects", header, cells, "Brackets hold the 95% range.")


def _arms(findings: Findings, outcome: Outcome) -> Table:
    first = findings.effects[0]
    cells = [[findings.control, number(first["n_control"]), outcome.level(first["mean_control"]), "", "", ""]]
    cells += [
        [
            row["arm"],
            number(row["n_treated"]),
            outcome.level(row["mean_treated"]),
            with_range(row, "effect", outcome.scale),
            with_range(row, "relative_effect", 100),
            p_value(row["p_value"]),
        ]
        for row in findings.effects
    ]
    header = ["Arm", "Units", "Outcome", f"Effect ({outcome.effect_unit})", "Relative (%)", "p"]
    return Table("The arms", "uplift_average_effects", header, cells, "Brackets hold the 95% range.")


def _pairs(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [row["arm"], row["rival"], with_range(row, "effect", outcome.scale), row["verdict"] or ""]
        for row in findings.rows("uplift_arm_comparisons", "p_value_corrected", "arm", "rival")[:45]
    ]
    header = ["Arm", "Against", f"Difference ({outcome.effect_unit})", "Its outcome is"]
    return Table("Arm against arm, clearest first", "uplift_arm_comparisons", header, cells)
