"""`uplift analyze`: declares one file as an experiment of a small dbt project, and builds it."""

import csv
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from uplift_engine.cli.options import OutputFolder
from uplift_engine.errors import UpliftError


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COL", help=meaning)


def _names(meaning: str) -> Any:
    return typer.Option(metavar="A,B", help=meaning)


def analyze(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Parquet or xlsx; a row per unit.")],
    outcome: Annotated[str, _column("The outcome: a number, or yes and no.")],
    arm: Annotated[str | None, _column("The arm that each unit received.")] = None,
    control: Annotated[str | None, typer.Option(metavar="VALUE", help="The arm to compare the others with.")] = None,
    dose: Annotated[str | None, _column("In place of --arm and --control: the amount that each unit got.")] = None,
    features: Annotated[list[str] | None, _names("Columns known before assignment, to learn from.")] = None,
    all_features: Annotated[
        bool, typer.Option("--all-features", help="Learn from every column that has no other part to play.")
    ] = False,
    exclude: Annotated[list[str] | None, _names("With --all-features: the columns not to learn from.")] = None,
    folder: OutputFolder = Path("uplift_analysis"),
    name: Annotated[str, typer.Option(help="The experiment's name.")] = "analysis",
    unit: Annotated[str | None, _column("The unit's id. By default, the row's number, from 1.")] = None,
    score: Annotated[
        list[str] | None, _names("Scores to judge. Nothing is trained unless --learners is given.")
    ] = None,
    learners: Annotated[list[str] | None, _names("The models to train; the first decides. By default, auto.")] = None,
    segments: Annotated[list[str] | None, _names("Columns by whose values effects are reported.")] = None,
    covariate: Annotated[str | None, _column("A number from before assignment that predicts the outcome.")] = None,
    cluster: Annotated[str | None, _column("The group that was randomised together.")] = None,
    strata: Annotated[str | None, _column("The stratum within which units were randomised.")] = None,
    probability: Annotated[str | None, _column("The probability of the arm that the unit received.")] = None,
    at: Annotated[str | None, _column("The date of assignment, to check that the shares held over time.")] = None,
    period: Annotated[
        str | None, typer.Option(metavar="day", help="With --at: the shares changed, so compare arms day by day.")
    ] = None,
    if_missing: Annotated[str | None, typer.Option(metavar="0|1|leave_out", help="What a blank outcome means.")] = None,
    label: Annotated[str | None, typer.Option(metavar="churn", help="What the report calls the outcome.")] = None,
    cap: Annotated[
        str | None, typer.Option(metavar="500|99%", help="The most that one unit's outcome counts for.")
    ] = None,
    duration: Annotated[str | None, _column("How long the unit was watched, or until its event.")] = None,
    horizon: Annotated[
        float | None, typer.Option(help="With --duration: the time within which the event counts.")
    ] = None,
    received: Annotated[str | None, _column("Whether the treatment reached the unit.")] = None,
    weight: Annotated[str | None, _column("The sampling weight, where rows were thinned.")] = None,
    other_outcome: Annotated[
        list[str] | None,
        typer.Option(metavar="COL[=VALUE]", help="A further outcome. With a value it counts in the profit."),
    ] = None,
    max_increase: Annotated[
        list[str] | None, typer.Option(metavar="COL=X", help="The most that the list may add to a further outcome.")
    ] = None,
    ratio: Annotated[list[str] | None, typer.Option(metavar="A/B", help="One outcome over another.")] = None,
    shares: Annotated[
        list[str] | None, typer.Option(metavar="ARM=X,ARM=Y", help="Each arm's planned share, to check its size by.")
    ] = None,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="CHECK=REASON", help="A statistical check that is only to warn.")
    ] = None,
    observational: Annotated[bool, typer.Option("--observational", help="The treatment was not randomised.")] = False,
    effect_on: Annotated[str | None, typer.Option(help="Observational: `everyone` (the default) or `treated`.")] = None,
    placebo: Annotated[str | None, _column("Observational: a number that the treatment cannot have changed.")] = None,
    audience: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="The units to decide for: id and features."),
    ] = None,
    lower_is_better: Annotated[bool, typer.Option("--lower-is-better", help="The outcome is a loss.")] = False,
    value: Annotated[float | None, typer.Option(help="What one unit of the outcome is worth.")] = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM=X", help="What treating a unit costs. X alone: any arm, or one dose."),
    ] = None,
    delivery_cost: Annotated[float | None, typer.Option(help="With --received: paid for each unit reached.")] = None,
    budget: Annotated[float | None, typer.Option(help="The most that treating may be expected to cost.")] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="$", help="That of the value and costs, for the report.")
    ] = None,
    noun: Annotated[
        str | None,
        typer.Option(metavar="customer", help="What the report calls a unit. Add an odd plural: child,children."),
    ] = None,
    holdout: Annotated[
        float | None, typer.Option(help="A share to keep from training. By default, models are cross-fitted.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Another seed gives other folds.")] = None,
    categories: Annotated[
        list[str] | None, _names("Features that are categories, though they look like numbers.")
    ] = None,
    decimal_comma: Annotated[
        bool | None, typer.Option("--decimal-comma/--decimal-point", help="The file writes 1.200,5 or 1,200.5.")
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="01/02/2026 is in February, or in January.")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(metavar="8GB", help="DuckDB's memory limit. What does not fit spills to disk.")
    ] = None,
) -> None:
    """Analyse an experiment in one file, and say whom to treat."""
    options = dict(locals())
    from uplift_engine.cli.building import build_new_project, build_project
    from uplift_engine.declaration.decisions import EVERY_ARM
    from uplift_engine.files.analysis import FileAnalysis
    from uplift_engine.files.cells import name_key
    from uplift_engine.files.loading import other_columns
    from uplift_engine.files.notation import Notation
    from uplift_engine.files.project import file_project

    feature_names = _split(features)
    other_outcomes = _other_outcomes(outcome, _split(other_outcome), _split(max_increase), _split(ratio))
    costs: dict[str, Any] = _amounts(
        "--cost", [each if "=" in each else f"{EVERY_ARM}={each}" for each in cost or []], "email=0.05"
    )
    if delivery_cost:
        costs = {arm: {"each": each, "on_delivery": delivery_cost} for arm, each in ({EVERY_ARM: 0} | costs).items()}
    if (all_features and features) or (exclude and not all_features):
        raise UpliftError("Name the features with --features, or take --all-features and --exclude some, not both.")
    if all_features:
        others = [outcome, arm, dose, unit, at, cluster, strata, probability, placebo, *_split(score), *_split(exclude)]
        others += [
            duration,
            received,
            weight,
            *(name for name, other in other_outcomes.items() if "ratio" not in other),
        ]
        spelt = {name_key(column): column for column in filter(None, [covariate, *_split(segments)])}
        found = other_columns(file, list(filter(None, others)))
        feature_names = [spelt.get(name_key(column), column) for column in found]
        typer.echo(f"Features: {', '.join(feature_names) or 'none'}", err=True)
    options |= {key: _split(options[key]) for key in ("score", "learners", "segments", "categories")} | {
        "features": feature_names,
        "noun": _split([noun or ""]),
        "if_missing": int(if_missing) if if_missing in ("0", "1") else if_missing,
        "shares": _amounts("--shares", _split(shares), "email=0.8,none=0.2"),
        "cost": costs,
        "other_outcomes": other_outcomes,
        "waive": dict(map(_waiver, waive or [])),
    }
    analysis = FileAnalysis(**{each.name: options[each.name] for each in fields(FileAnalysis)})
    files = analysis.files(Notation(decimal_comma, day_first))
    with file_project(folder, name, analysis.declared(file.name), files, memory) as (project, is_new):
        build_new_project(project) if is_new else build_project(project)


def _split(values: list[str] | None) -> list[str]:
    """A name with a comma is put in double quotes."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return list(dict.fromkeys(name.strip() for row in rows for name in row if name.strip()))


def _amounts(option: str, pairs: list[str], example: str) -> dict[str, float]:
    amounts = {}
    for pair in pairs:
        try:
            arm, amount = pair.rsplit("=", 1)
            amounts[arm] = float(amount)
        except ValueError:
            raise UpliftError(
                f"{option} {pair.removeprefix('*=')!r} is not ARM=AMOUNT. Write it as {option} {example}."
            ) from None
    return amounts


def _other_outcomes(outcome: str, named: list[str], bounds: list[str], ratios: list[str]) -> dict[str, dict[str, Any]]:
    others: dict[str, dict[str, Any]] = {name: {} for name in named if "=" not in name}
    for name, value in _amounts("--other-outcome", [each for each in named if "=" in each], "unsubscribed=-60").items():
        others[name] = {"value": value}
    for name, most in _amounts("--max-increase", bounds, "unsubscribed=100").items():
        others.setdefault(name, {})["max_increase"] = most
    for pair in ratios:
        parts = pair.split("/")
        others |= {name: {} for name in parts if name not in (outcome, *others)}
        others[pair] = {"ratio": ["outcome" if name == outcome else name for name in parts]}
    return others


def _waiver(pair: str) -> tuple[str, str]:
    check, _, reason = pair.partition("=")
    return check.strip(), reason.strip() or "no reason given"
