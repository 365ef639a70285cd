"""How the effect grows with the dose: on average, and for a few units."""

from collections.abc import Iterator
from itertools import groupby

from uplift_engine.report.figures import (
    DASHES,
    GREY,
    PALETTE,
    Chart,
    Section,
    Table,
    axis,
    banded,
    figure,
    line,
    values,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.sections.rankings import effect_axis
from uplift_engine.report.words import Outcome, number, percent, signed, times

# One unit from the middle of each fifth, by mean predicted effect, among a few hundred.
_SAMPLE_UNITS = """
    with curves as (
        select unit_id, round, dose, effect from {rows} where model = $model and split = 'holdout' and is_supported
    ),
    candidates as (select unit_id, round from curves where dose = $lowest order by unit_id, round limit 500),
    ranked as (
        select
            unit_id,
            round,
            count(*) over () as units,
            row_number() over (order by avg(effect) desc, unit_id, round) as place
        from curves inner join candidates using (unit_id, round)
        group by unit_id, round
    )
    select fifth, dose, effect
    from ranked
    inner join (values (0), (1), (2), (3), (4)) as fifths (fifth) on place = ceil(units * (fifth + 0.5) / 5)
    inner join curves using (unit_id, round)
    order by fifth, dose
"""
_FIFTHS = ("Very high", "High", "Typical", "Low", "Very low")


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    if curve := findings.rows("uplift_dose_response", "dose", model=findings.model):
        charts = [_average(findings, outcome, curve), *_sample_units(findings, outcome, curve[0]["dose"])]
        yield Section("How much is enough?", charts, [_saturation(findings, outcome)])


def _average(findings: Findings, outcome: Outcome, curve: list[Row]) -> Chart:
    band, measured = banded("Measured", curve, "dose", "effect", outcome.scale)
    fitted = line("The model's", values(curve, "dose"), values(curve, "fitted_effect", outcome.scale), GREY, "dash")
    traces = [band, measured | {"mode": "lines+markers"}, fitted]
    drawn = figure(traces, axis(f"Dose ({findings.dose})"), effect_axis(outcome), hovermode="x unified")
    note = (
        f"The change in {outcome.name} against the lowest dose, in its 95% band. Nothing is known beyond these doses."
    )
    return Chart("dose_response", "Average dose response", "uplift_dose_response", drawn, note)


def _sample_units(findings: Findings, outcome: Outcome, lowest: float) -> Iterator[Chart]:
    rows = findings.select("uplift_dose_effects", _SAMPLE_UNITS, model=findings.model, lowest=lowest)
    traces = []
    for fifth, group in groupby(rows, lambda row: row["fifth"]):
        curve = list(group)
        effects = values(curve, "effect", outcome.scale)
        traces.append(line(_FIFTHS[fifth], values(curve, "dose"), effects, PALETTE[fifth], DASHES[fifth], 2))
    if traces:
        drawn = figure(
            traces, axis(f"Dose ({findings.dose})"), effect_axis(outcome, "predicted effect"), hovermode="x unified"
        )
        note = "Five units, from a very high predicted effect to a very low one."
        note += " The model finds no difference between them." * all(each["y"] == traces[0]["y"] for each in traces)
        yield Chart("dose_units", "Dose response of sample units", "uplift_dose_effects", drawn, note)


def _saturation(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [
            f"{row['segment']} = {row['level']}" if row["segment"] else "All",
            number(row["n_units"]),
            percent(row["saturated_share"], 2),
            number(row["mean_saturation_dose"]),
            signed(times(row["mean_ceiling"], outcome.scale)),
        ]
        for row in findings.rows("uplift_dose_segments", "segment", "level")
    ]
    header = ["Group", "Units", "Saturated", "Mean saturation dose", f"Mean ceiling ({outcome.effect_unit})"]
    note = "By the model. A unit saturates at the least dose that gives 90% of its best effect, its ceiling."
    return Table("Saturation", "uplift_dose_segments", header, cells, note)
