"""What the deciding model has learnt, and how it compares with the others."""

from collections.abc import Iterator
from itertools import pairwise

from uplift_engine.report.evidence import clearest_traits, ranks_well
from uplift_engine.report.figures import (
    BESIDE_LABELS,
    BLUE,
    GREY,
    RED,
    Chart,
    Section,
    Table,
    axis,
    figure,
    label_axis,
    line,
    short_label,
    values,
    with_errors,
)
from uplift_engine.report.findings import Findings, Row
from uplift_engine.report.rules import rule_words
from uplift_engine.report.sections.rankings import Ranking, ranking_axis, rankings_of
from uplift_engine.report.words import Outcome, arm_title, capital, number, p_value, percent, signed, with_range

MOST_ROWS = 12
_DRAWN_FEATURES = 3
_LEAST_IMPORTANCE = 0.05
_UNPROVEN = " The ranking does not clearly beat a random one, so this may be noise."


def sections(findings: Findings, outcome: Outcome) -> Iterator[Section]:
    rankings = list(rankings_of(findings, outcome))
    drawers = (_importance, _feature_effects, _predicted_outcomes)
    charts = [chart for draw in drawers for each in rankings for chart in draw(findings, each)]
    tables = [_traits(findings, each.arm) for each in rankings]
    yield Section("Who is affected?", charts, [*tables, _policy_tree(findings), _leaves(findings, outcome)])
    yield Section("Which model is best?", tables=[_leaderboard(findings, each.arm, outcome) for each in rankings])


def _importance(findings: Findings, ranking: Ranking) -> Iterator[Chart]:
    arm = findings.arms[-1] if findings.dose else ranking.arm
    rows = findings.rows("uplift_feature_importance", "feature", model=ranking.model, arm=arm)
    rows = sorted((row for row in rows if row["importance"]), key=lambda row: -row["importance"])[:MOST_ROWS]
    if rows:
        bars = {"type": "bar", "orientation": "h", "name": "", "marker": {"color": BLUE}, "hovertemplate": "%{x:.1%}"}
        drawn = figure(
            [bars | {"x": values(rows, "importance"), "y": list(range(len(rows)))}],
            axis("Share of the score's variation", BESIDE_LABELS, tickformat=".0%"),
            label_axis([row["feature"] for row in rows]),
            height=100 + 28 * len(rows),
        )
        note = "What the model uses to tell units apart." + _UNPROVEN * (not ranks_well(findings, ranking.arm))
        yield ranking.chart("importance", "What drives the score", "uplift_feature_importance", drawn, note)


def _feature_effects(findings: Findings, ranking: Ranking) -> Iterator[Chart]:
    weights = findings.rows("uplift_feature_importance", "importance", model=ranking.model, arm=ranking.arm)[::-1]
    outcome = ranking.outcome
    for feature in (row["feature"] for row in weights[:_DRAWN_FEATURES] if row["importance"] >= _LEAST_IMPORTANCE):
        if not (rows := findings.rows("uplift_feature_effects", "bin", arm=ranking.arm, feature=feature)):
            continue
        rows = sorted(rows, key=lambda row: row["bin"] < 2)  # the missing and the rare come last
        places = list(range(len(rows)))
        points = {"type": "scatter", "mode": "markers", "x": places}
        measured = points | {"name": "Measured", "marker": {"color": BLUE, "size": 9}}
        predicted = points | {"name": "Predicted", "marker": {"color": RED, "size": 10, "symbol": "diamond-open"}}
        traces = [
            measured | with_errors(rows, "effect_adjusted", outcome.scale),
            predicted | {"y": values(rows, "mean_score", outcome.scale), "hovertemplate": "%{y:,.3~r}"},
        ]
        labels = [short_label(number(row["mean_feature"]) if row["level"] is None else row["level"]) for row in rows]
        x = axis(feature, tickvals=places, ticktext=labels, range=[-0.5, len(rows) - 0.5], zeroline=False)
        drawn = figure(traces, x, axis(f"Effect ({outcome.effect_unit})", rangemode="tozero"))
        note = "Units are grouped by this feature alone, and a range is named by its average. Whiskers are 95% ranges."
        yield ranking.chart(f"feature_effects:{feature}", f"Effect by {feature}", "uplift_feature_effects", drawn, note)


def _predicted_outcomes(findings: Findings, ranking: Ranking) -> Iterator[Chart]:
    groups = ranking.groups
    if findings.dose or not findings.plan.trains or len(groups) < 2:
        return
    cases = " ".join(
        f"when uplift {'>' if low == below else '>='} '{low!r}'::double then {place}"
        for place, (low, below) in enumerate(pairwise(row["score_threshold"] for row in groups))
    )
    rows = findings.select(
        "uplift_scores",
        f"""select case {cases} else {len(groups) - 1} end as place,
            avg(outcome_control) as control, avg(outcome_treated) as treated
        from {{rows}} where model = $model and arm = $arm and split = 'holdout' group by 1 order by 1""",
        model=ranking.model,
        arm=ranking.arm,
    )
    outcome, places = ranking.outcome, [groups[row["place"]]["middle"] for row in rows]
    traces = [
        line("With treatment", places, values(rows, "treated", outcome.scale), BLUE, width=2.5),
        line("Without", places, values(rows, "control", outcome.scale), GREY, "dash", 2.5),
    ]
    traces = [trace | {"mode": "lines+markers"} for trace in traces]
    y = axis(f"{capital(outcome.name)} ({'%' if outcome.is_rate else outcome.per_words})", rangemode="tozero")
    note = "From the outcome models. The effect is the gap between the lines, however high they are."
    drawn = figure(traces, ranking_axis(), y, hovermode="x unified")
    yield ranking.chart("predicted_outcomes", "Predicted outcomes", "uplift_scores", drawn, note)


def _traits(findings: Findings, arm: str) -> Table:
    def cells(row: Row) -> list[str]:
        means = row["mean_most_affected"], row["mean_least_affected"]
        if row["level"] is None:
            return [row["feature"], *map(number, means)]
        return [f"{row['feature']} = {row['level']}", *(percent(mean, 2) for mean in means)]

    note = "Cells are not effects: each is a feature's average, or a category's share, in the fifth with the highest"
    note += " predicted effects or the lowest. Only clear differences are listed."
    note += _UNPROVEN * (not ranks_well(findings, arm))
    rows = list(map(cells, clearest_traits(findings, arm)[:MOST_ROWS]))
    header = ["Feature", "Top fifth", "Bottom fifth"]
    if findings.plan.economics.lower_is_better:
        header = ["Feature", "Top fifth (gains least)", "Bottom fifth (gains most)"]
    return Table(f"Most and least affected: {arm_title(arm, findings)}", "uplift_clan", header, rows, note)


def _policy_tree(findings: Findings) -> Table:
    rules = (row["rule_sql"] for row in findings.rows("uplift_policy", kind="tree"))
    cells = [
        [capital(rule_words(sql, findings)), sql] for sql in rules if not sql.startswith("'")
    ]  # one arm is no rule
    note = "A small tree that needs no model to run. What it earns is under Policies."
    return Table("The simple rule", "uplift_policy", ["In words", "As SQL"], cells, note)


def _leaves(findings: Findings, outcome: Outcome) -> Table:
    cells = [
        [row["arm"], row["name"], signed(row["value"] * outcome.scale), number(row["units"])]
        for row in findings.rows("uplift_model_details", "model", "arm", "value", kind="rule")[::-1]
    ]
    header = ["Arm", "Units with", f"Effect ({outcome.effect_unit})", "Training units"]
    return Table("The uplift tree's rules", "uplift_model_details", header, cells)


def _leaderboard(findings: Findings, arm: str, outcome: Outcome) -> Table:
    def paired(row: Row, rival: str) -> str:
        verdict = row[f"versus_{rival}"]
        return f"{verdict}: {with_range(row, f'gap_to_{rival}', outcome.per)}" if verdict else ""

    cells = [
        [
            row["model"] + " (decides)" * (row["model"] == findings.model),
            with_range(row, "rate_qini", outcome.per),
            p_value(row["p_value"]),
            paired(row, "best"),
            paired(row, "response"),
        ]
        for row in findings.rows("uplift_leaderboard", "place", "model", arm=arm)
    ]
    header = ["Model", "Qini area", "p", "Against the best", "Against likeliest first"]
    note = (
        f"The area between a model's curve and a random order's, in {outcome.counted} {outcome.per_words}. "
        "Comparisons are paired on the same units."
    )
    note += " Likeliest first is `response`, which ranks by the outcome itself." * any(row[-1] for row in cells)
    if sample := findings.first("uplift_model_details", model=findings.model, kind="sample"):
        note += (
            f" `{findings.model}` learnt from a sample of {number(sample['units'])} training units "
            f"({percent(sample['value'])}). Every unit is scored, and the whole holdout is used to evaluate it."
        )
    return Table(f"Leaderboard: {arm_title(arm, findings)}", "uplift_leaderboard", header, cells, note)
