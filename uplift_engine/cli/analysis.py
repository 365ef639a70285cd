"""`uplift analyze`: declares one file as an experiment of a small dbt project, and builds it."""

import csv
import re
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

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
    from uplift_engine.cli.building import build_project
    from uplift_engine.declaration.decisions import EVERY_ARM
    from uplift_engine.files import loading
    from uplift_engine.files.cells import name_key
    from uplift_engine.files.notation import MISSING, Notation
    from uplift_engine.files.project import file_project
    from uplift_engine.files.types import Role

    if (arm, control).count(None) != (2 if dose else 0):
        raise UpliftError("Name the treatment with both --arm and --control or, if it is an amount, with --dose alone.")
    costs = [each if "=" in each else f"{EVERY_ARM}={each}" for each in cost or []]
    feature_names, score_names, segment_names = _split(features), _split(score), _split(segments)
    if (all_features and features) or (exclude and not all_features):
        raise UpliftError("Name the features with --features, or take --all-features and --exclude some, not both.")
    if all_features:
        others = [outcome, arm, dose, unit, at, cluster, strata, probability, placebo, *score_names, *_split(exclude)]
        spelt = {name_key(column): column for column in filter(None, [covariate, *segment_names])}
        found = loading.other_columns(file, list(filter(None, others)))
        feature_names = [spelt.get(name_key(column), column) for column in found]
        typer.echo(f"Features: {', '.join(feature_names) or 'none'}", err=True)
    attributes = [*score_names, *segment_names, *filter(None, [covariate, placebo])]
    declared = {
        "assignments": {
            "source": [loading.SCHEMA, name],
            "unit": unit or loading.ROW_NUMBER,
            "arm": arm,
            "control": control and normalize("NFC", control),
            "dose": dose,
            "at": at,
            "epoch": at and "days",
            "period": period,
            "cluster": cluster,
            "strata": strata,
            "probability": probability,
            "shares": _amounts("--shares", _split(shares), "email=0.8,none=0.2"),
        },
        "outcome": {"column": outcome, "if_missing": int(if_missing) if if_missing in ("0", "1") else if_missing},
        "features": _static(feature_names),
        "attributes": _static([column for column in dict.fromkeys(attributes) if column not in feature_names]),
        "scores": score_names,
        "segments": segment_names,
        "covariate": covariate,
        "observational": observational or None,
        "effect_on": effect_on,
        "placebo": placebo,
        "waive": dict(map(_waiver, waive or [])),
        "split": {"holdout": holdout, "seed": seed, "by": None if unit or cluster else loading.SPLIT_KEY},
        "economics": {"value": value, "cost": _amounts("--cost", costs, "email=0.05"), "budget": budget}
        | {"lower_is_better": lower_is_better or None},
        "report": {"title": re.sub("[{}]", "", file.name), "currency": currency}  # dbt would read braces as Jinja
        | dict(zip(("unit", "units"), _split([noun or ""]), strict=False)),
        "audience": audience
        and {"source": [loading.SCHEMA, loading.audience_table(name)], "unit": unit or loading.ROW_NUMBER},
    }
    declared = _without_blanks(declared)
    if learners or score_names:
        declared["learners"] = _split(learners)
    if learners and not (feature_names or dose):
        raise UpliftError("--learners needs columns to learn from. Name them with --features.")

    described = {name_key(column): column for column in (*feature_names, *segment_names)}
    if unknown := [column for column in _split(categories) if name_key(column) not in described]:
        raise UpliftError(f"--categories names {unknown[0]!r}, which is not in --features or --segments. Add it there.")

    # The order is that in which rows without an id are ranked for the split; the outcome only breaks ties.
    roles: list[tuple[list[str | None] | list[str], Role]] = [
        ([*feature_names, *segment_names], "feature"),
        ([described[name_key(column)] for column in _split(categories)], "category"),
        ([*score_names, covariate, probability, placebo, dose], "number"),
        ([arm], "name" if name_key(control or "") in MISSING else "arm"),
        ([cluster, strata], "name"),
        ([at], "date"),
        ([outcome], "number"),
        ([unit], "id"),
    ]
    role_of = {column: role for columns, role in roles for column in columns if column}
    unread = tuple(column for column in attributes if column not in (*feature_names, *score_names))
    listed = loading.Audience(audience, (*feature_names, *score_names), unread) if audience else None
    arm_and_outcome = None if unit or cluster else (arm or dose or "", outcome)
    files = loading.Files(file, role_of, Notation(decimal_comma, day_first), listed, arm_and_outcome)
    with file_project(folder, name, declared, files, memory) as project:
        build_project(project)


def _split(values: list[str] | None) -> list[str]:
    """A name with a comma is put in double quotes."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return list(dict.fromkeys(name.strip() for row in rows for name in row if name.strip()))


def _static(columns: list[str]) -> list[dict[str, Any]]:
    return [{"static": True, "columns": columns}] if columns else []


def _amounts(option: str, pairs: list[str], example: str) -> dict[str, float]:
    amounts = {}
    for pair in pairs:
        try:
            arm, amount = pair.rsplit("=", 1)
            amounts[normalize("NFC", arm)] = float(amount)
        except ValueError:
            raise UpliftError(
                f"{option} {pair.removeprefix('*=')!r} is not ARM=AMOUNT. Write it as {option} {example}."
            ) from None
    return amounts


def _waiver(pair: str) -> tuple[str, str]:
    check, _, reason = pair.partition("=")
    return check.strip(), reason.strip() or "no reason given"


def _without_blanks(settings: dict[str, Any]) -> dict[str, Any]:
    cleaned = {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in cleaned.items() if value not in (None, [], {})}
