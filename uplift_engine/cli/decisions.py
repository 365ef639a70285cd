"""`uplift freeze`, `assign`, `void` and `carry`. Each imports what it needs, so that `--help` is instant."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uplift_engine.cli.options import ExperimentName, ProjectFolder, Target, Variables, named_plan, opened
from uplift_engine.errors import UpliftError

if TYPE_CHECKING:
    from uplift_engine.campaigns.assigning import DrawnRound
    from uplift_engine.declaration.plan import Plan
    from uplift_engine.project.dbt import Project


def freeze(
    name: Annotated[str, typer.Option(help="The name of this version, such as v1. It cannot be reused.")],
    folder: ProjectFolder = Path(),
    experiment: ExperimentName = None,
    policy: Annotated[str | None, typer.Option(help="A policy of uplift_policy. By default, the followed one.")] = None,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Store today's model, rule and economics as a version that never changes."""
    from uplift_engine.campaigns.freezing import freeze_policy
    from uplift_engine.campaigns.publishing import publish_policy
    from uplift_engine.project.connection import open_warehouse
    from uplift_engine.report.words import estimate, span

    project = opened(folder, target, variables)
    plan = _plan(project, experiment)
    with open_warehouse(project) as warehouse:
        rule = freeze_policy(warehouse, plan, name, policy).settings["rule"]
    units = rule["audience_units"]
    promise = f"{estimate(rule, 'profit_per_unit', units)[0]} (95% range: {span(rule, 'profit_per_unit', units)})"
    typer.echo(f"Froze {name}: {rule['policy']}, which treats {rule['share_treated'] * units:,.0f} units today.")
    typer.echo(f"It promises {promise}.")
    typer.echo(f"To prove it: uplift assign --round NAME --policy {name} --confirm")
    typer.echo(f"To have it decide in every run, declare `policy: {{frozen: {name}}}`.")
    publish_policy(project)


def assign(
    round_name: Annotated[str, typer.Option("--round", help="The round's name. Each is assigned once.")],
    folder: ProjectFolder = Path(),
    experiment: ExperimentName = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Give everybody a random arm.")] = False,
    policy: Annotated[str | None, typer.Option(help="The frozen policy. By default, the declared one.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Test the policy against the best blanket rule.")] = False,
    against: Annotated[str | None, typer.Option(help="Test it against none, all or all:ARM instead.")] = None,
    only_picked: Annotated[
        bool, typer.Option("--only-picked", help="Enrol only units that the policy treats.")
    ] = False,
    size: Annotated[int | None, typer.Option(min=1, help="Enrol about this many units, and leave the rest.")] = None,
    power: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="The power to size a test for; by default 0.8.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the round began, in UTC. By default, now.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the round, and record nothing.")] = False,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Draw a pilot, a confirmation experiment or a round of a frozen policy, and record it in the history."""
    from uplift_engine.campaigns.assigning import Round, assign_round
    from uplift_engine.campaigns.planning import designs, read_past

    project = opened(folder, target, variables)
    plan = _plan(project, experiment)
    if not round_name.strip():
        raise UpliftError("The round has no name. Give one with --round.")
    if pilot and (policy or confirm or against or only_picked):
        raise UpliftError(
            "A pilot follows no policy. Drop --pilot, or --policy, --confirm, --against and --only-picked."
        )
    policy = None if pilot else policy or plan.policy.frozen
    if not (pilot or policy):
        raise UpliftError("Say what to draw: --pilot, or --policy with a name that `uplift freeze` has stored.")
    if only_picked and not (confirm or against):
        raise UpliftError("--only-picked belongs to a confirmation experiment. Add --confirm.")
    against = against or (("none" if only_picked else "best") if confirm else None)
    if power and not (pilot or against):
        raise UpliftError("--power belongs to a test. Add --pilot or --confirm.")
    past = read_past(project, plan) if pilot and power else None
    drawn = assign_round(
        project, plan, Round(round_name, policy, against, only_picked, size, power or 0.8, _utc(at), dry_run)
    )
    typer.echo(_describe(drawn, power or 0.8))
    if past and power:
        controls = sum(
            row["units"]
            for row in drawn.counts
            if (row["cohort"], row["action"]) == ("exploration", plan.assignments.control)
        )
        [sized] = designs(plan, past, [drawn.enrolled], [controls / drawn.enrolled], power)
        typer.echo(f"With {power:.0%} power, it shows a change of {sized['effect_adjusted']:.3g} from {past.mean:.3g}.")
    typer.echo(
        "Nothing was recorded."
        if dry_run
        else f"The list in uplift_decisions is now round {round_name!r} of {plan.name}_history."
    )


def void(
    round_name: Annotated[str, typer.Option("--round", help="The round that was never sent.")],
    folder: ProjectFolder = Path(),
    experiment: ExperimentName = None,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Withdraw a round that was never sent. It stays in the history, and teaches nothing."""
    from uplift_engine.campaigns.voiding import void_round

    project = opened(folder, target, variables)
    void_round(project, plan := _plan(project, experiment), round_name)
    typer.echo(
        f"The round {round_name!r} is void, and its units are free. {plan.name} has no list until `uplift build`."
    )


def carry(
    folder: ProjectFolder = Path(),
    experiment: ExperimentName = None,
    former: Annotated[str | None, typer.Option("--from", help="The experiment's former name, if renamed.")] = None,
    target: Target = None,
    variables: Variables = None,
) -> None:
    """Copy an experiment's history, models and frozen policies to its new name or schema."""
    from uplift_engine.project.install import require_package
    from uplift_engine.project.sync import valid_declarations, write_stubs

    project = opened(folder, target, variables)
    declarations = valid_declarations(project)
    name = named_plan(declarations.plans, experiment).name
    require_package(project)
    write_stubs(project, declarations)
    project.call("uplift.carry", experiment=name, former=former)
    typer.echo(f"{name} has all that was stored, and the former tables are kept. Run `uplift build`.")


def _plan(project: Project, experiment: str | None) -> Plan:
    from uplift_engine.project.sync import pending_changes, valid_declarations

    declarations = valid_declarations(project)
    plan = named_plan(declarations.plans, experiment)
    if pending_changes(project, declarations):
        raise UpliftError("The declaration has changed since the project was built. Run `uplift build` first.")
    return plan


def _utc(time: str | None) -> datetime | None:
    if time is None:
        return None
    try:
        parsed = datetime.fromisoformat(time)
    except ValueError:
        raise UpliftError(f"--at {time!r} is no time. Write it as 2026-03-01 or 2026-03-01T09:00.") from None
    return parsed.astimezone(UTC).replace(tzinfo=None) if parsed.tzinfo else parsed


def _describe(drawn: DrawnRound, power: float) -> str:
    lines = [f"{'cohort':<14}{'units':>12}{'expected cost':>16}  action"]
    lines += ["{cohort:<14}{units:>12,}{expected_cost:>16,.2f}  {action}".format(**row) for row in drawn.counts]
    lines.append(f"Features are as of {drawn.features_as_of} UTC.")
    if drawn.comparator and drawn.needed is None:
        lines.append(f"The policy promises nothing over {drawn.comparator}, so no sample size would confirm it.")
    elif drawn.comparator and drawn.needed is not None:
        lines.append(
            f"Showing the promised advantage over {drawn.comparator} with {power:.0%} power takes {drawn.needed:,} "
            f"enrolled units; this round has {drawn.enrolled:,}."
            + (" Further rounds of the same test add up." if drawn.enrolled < drawn.needed else "")
        )
    return "\n".join(lines)
