"""What the views hold about one experiment. Only small results leave the warehouse, and never a unit's id."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from uplift_engine.declaration.plan import Plan
from uplift_engine.engines.base import NotBuilt, Warehouse
from uplift_engine.errors import UpliftError
from uplift_engine.project.connection import connect, last_recorded
from uplift_engine.project.dbt import Project
from uplift_engine.project.sync import valid_declarations

Row = dict[str, Any]


@dataclass
class Findings:
    warehouse: Warehouse
    name: str
    declared: Plan
    _read: dict[str, list[Row]] = field(default_factory=dict)

    def rows(self, view: str, *order: str, **equal: Any) -> list[Row]:
        """The experiment's rows of a small view."""
        if view not in self._read:
            self._read[view] = self.select(view, "select * from {rows}")
        found = [row for row in self._read[view] if all(row[key] == value for key, value in equal.items())]
        return sorted(found, key=lambda row: [(row[key] is None, row[key]) for key in order])

    def first(self, view: str, **equal: Any) -> Row | None:
        return next(iter(self.rows(view, **equal)), None)

    def select(self, view: str, sql: str, **parameters: Any) -> list[Row]:
        """Runs `sql`, in which `{rows}` is the experiment's part of the view. One that is not built has no rows."""
        if view not in self.warehouse.relations:
            return []
        rows = f"(select * from {self.warehouse.relations[view]} where experiment = $experiment) as experiment_rows"
        return self._fetch(sql.replace("{rows}", rows), experiment=self.name, **parameters)

    def _fetch(self, sql: str, **parameters: Any) -> list[Row]:
        try:
            return self.warehouse.query(sql, **parameters).to_pylist()
        except NotBuilt:
            return []

    @cached_property
    def _spec(self) -> Row:
        spec = self.warehouse.relations.get(f"{self.name}_spec")
        return next(iter(self._fetch(f"select plan, built_at from {spec}") if spec else []), {})

    @cached_property
    def plan(self) -> Plan:
        """The declaration as it was built, which may be older than the project's file."""
        return (self._spec and Plan.from_json(self._spec["plan"])) or self.declared

    def checks(self, status: str) -> list[Row]:
        return self.rows("uplift_checks", status=status)

    @cached_property
    def verdict(self) -> Row:
        """The experiment's row of `uplift_verdict`. dbt creates that view only once a run has passed its checks."""
        state, cause = ("failed", "a check failed") if self.checks("fail") else ("unfinished", "it is not built")
        row = self.first("uplift_verdict")
        is_outdated = row and row["decided_units"] and not self.decisions  # a copy, whose list was withdrawn
        return row if row and not is_outdated else {"state": state, "headline": f"No decision: {cause}."}

    @property
    def state(self) -> str:
        """`failed`, `pending`, `too_small`, `unfinished` or `ready`. Only the last has a decision."""
        return self.verdict["state"]

    @property
    def is_shown(self) -> bool:
        """Whether the data show that the list gains."""
        return self.verdict["evidence"] in ("confirmed", "supported")

    @property
    def dose(self) -> str | None:
        """The column of a treatment that is an amount. Each dose of its grid is then an arm."""
        return self.plan.assignments.dose

    @property
    def tells_units_apart(self) -> bool:
        return bool(self.plan.feature_names or self.plan.score_names)

    @property
    def control(self) -> str:
        doses = self.rows("uplift_dose_response", "dose") if self.dose else []
        return str(doses[0]["dose"]) if doses else self.plan.assignments.control

    @property
    def ranked_arms(self) -> list[str]:
        """The arms for which units are ranked. A dose has one ranking, by the effect of a little more."""
        return ["marginal"] if self.dose else self.arms

    @cached_property
    def effects(self) -> list[Row]:
        rows = self.rows("uplift_average_effects", "arm")
        return sorted(rows, key=lambda row: float(row["arm"])) if self.dose else rows

    @property
    def arms(self) -> list[str]:
        return [row["arm"] for row in self.effects]

    @cached_property
    def units(self) -> int:
        """Those that are analysed."""
        counted = self.first("uplift_checks", check_name="outcome_varies")
        if counted and (self.dose or not self.plan.observational):
            return counted["units"]
        return sum(row["n_treated"] for row in self.effects) + self.effects[0]["n_control"] if self.effects else 0

    @cached_property
    def is_yes_or_no(self) -> bool:
        """Of the outcome."""
        checks = self.warehouse.relations.get(f"{self.name}_checks")
        rows = self._fetch(f"select * from {checks} where part = 'outcome_type'") if checks else []
        return any(row["is_yes_or_no"] for row in rows)

    @property
    def followed(self) -> str | None:
        """The row of `uplift_policy` that made the list. A frozen policy or a round was made by an earlier one."""
        return None if self.verdict["round"] or self.plan.policy.frozen else self.verdict["policy"]

    @property
    def share_treated(self) -> float:
        return self.verdict["treated_units"] / (self.verdict["decided_units"] or 1)

    @cached_property
    def recommended(self) -> Row | None:
        """A frozen policy or a pilot can have a list where nothing is recommended."""
        return self.first("uplift_policy", is_recommended=True)

    @property
    def model(self) -> str | None:
        """The learner or user-supplied score that decides."""
        return self.recommended["model"] if self.recommended else None

    @cached_property
    def decisions(self) -> list[Row]:
        """The units for each action and reason."""
        return self.select(
            "uplift_decisions",
            """select action, detail, count(*) as units, min(policy) as policy
            from {rows} group by action, detail order by units desc, action, detail""",
        )


@contextmanager
def read_experiments(project: Project, only: str | None = None) -> Iterator[list[Findings]]:
    """The project's enabled experiments, or the one named, as last built."""
    declarations = valid_declarations(project, loads_learners=False)
    names = list(declarations.plans)
    declarations.require_experiment()
    if only and only not in names:
        raise UpliftError(f"The project has no experiment {only!r}. Choose from: {', '.join(names)}.")
    with connect(project, read_only=True) as warehouse:
        warehouse.relations.update(last_recorded(project, warehouse, "relations"))
        yield [Findings(warehouse, name, declarations.plans[name]) for name in ([only] if only else names)]
