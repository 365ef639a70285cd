"""`uplift plan`. It imports what it needs, so that `--help` is instant."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uplift_engine.cli.options import ExperimentName, ProjectFolder, Target, Variables, named_plan, opened

if TYPE_CHECKING:
    from uplift_engine.campaigns.planning import Past

_SHARES_OF_AUDIENCE = (0.1, 0.25, 0.5, 1)


def plan(
    folder: ProjectFolder = Path(),
    experiment: ExperimentName = None,
    size: Annotated[list[int] | None, typer.Option(min=10, help="Units to enrol; repeat it for more.")] = None,
    control_share: Annotated[list[float] | None, typer.Option(min=0.001, max=0.999, help="Repeat it for more.")] = None,
    power: Annotated[float, typer.Option(min=0.5, max=0.999, help="The chance that an effect shows.")] = 0.8,
    effect_spread: Annotated[
        float | None, typer.Option(min=0, help="A guess at the standard deviation of the units' effects.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Size a test before it runs: the smallest effect that would show, and what the test would cost."""
    from dataclasses import asdict

    from uplift_engine.campaigns.planning import designs, read_past
    from uplift_engine.project.install import require_package
    from uplift_engine.project.sync import valid_declarations, write_stubs

    project = opened(folder, target, variables)
    declarations = valid_declarations(project)
    declared = named_plan(declarations.plans, experiment)
    require_package(project)
    write_stubs(project, declarations)
    past = read_past(project, declared)
    sizes = size or sorted({round(past.audience_units * share) for share in _SHARES_OF_AUDIENCE})
    rows = designs(declared, past, sizes, control_share or (0.5, 0.2, 0.1), power, effect_spread)
    typer.echo(json.dumps(asdict(past) | {"designs": rows}, indent=2) if as_json else _describe(past, rows, power))


def _describe(past: Past, rows: list[dict[str, Any]], power: float) -> str:
    from uplift_engine.report.words import number, percent, roughly

    lines = [
        f"The audience has {past.audience_units:,} units. The outcome averaged {number(past.mean)}, with a variance "
        f"of {number(past.variance)}, of which the features take off {past.explained:.0%}.",
        f"The smallest effect of an arm that shows in {power:.0%} of tests, at the 5% level:\n",
        f"{'units':>12}{'control':>9}{'effect':>12}{'with features':>15}{'relative':>10}{'cost':>14}",
    ]
    for row in rows:
        relative = percent(row["effect_adjusted"] / past.mean, 2) if past.mean else ""
        lines.append(
            f"{row['units']:>12,.0f}{row['control_share']:>9.0%}{number(row['effect']):>12}"
            f"{number(row['effect_adjusted']):>15}{relative:>10}{number(row['cost']):>14}"
        )
    needs = {row["control_share"]: row["units_to_target"] for row in rows if row["units_to_target"]}
    lines += [
        f"With {share:.0%} in the control, targeting needs about {roughly(units)} units."
        for share, units in needs.items()
    ]
    return "\n".join(lines + ["Pass --effect-spread to learn how many units targeting needs."] * (not needs))
