"""Runs the engine's queries, from the evidence to the policies, on many campaigns side by side."""

from typing import Any

import duckdb
import pandas as pd

from uplift_engine.api.evaluation_stages import CLUSTERED, Stages
from uplift_engine.expressions import evidence
from uplift_engine.expressions.policy import allocation, calibration, cells, curve, economics, values
from uplift_engine.expressions.query import Query

TERMS = {
    "lower_is_better": False,
    "has_value": True,
    "significant_only": False,
    "require_proof": False,
    "is_measured": False,
}
LIMITS = ("budget", "max_count", "max_share", "min_return")
MONEY = {"value": 1.0, "revenue": 1.0, "fixed_cost": 0.0, "conversion_cost": 0.0, "revenue_share": 0.0}
_UNKNOWN = """null::timestamp as as_of, false as is_held_out, false as is_named, null::double as score_low,
    null::double as score_high, outcome_treated as predicted_treated,
    0e0 as other_gain, 0e0 as other_profit, 0e0 as delivery_cost, 0e0 as delivery_paid"""


class Campaigns:
    """Both tables have a row for each `experiment`, treated `arm` and `unit`, with its `score` and `outcome_treated`.

    `units` are the experiment's, with the other columns of the evidence and, where cross-fitted, a `final_score`.
    A column of money, or `is_eligible`, overrides the setting of that name.
    """

    def __init__(self, units: pd.DataFrame, audience: pd.DataFrame, is_effect: bool = True, **settings: Any) -> None:
        self.connection = duckdb.connect()
        defaults = {name: float(settings.get(name, default)) for name, default in MONEY.items()} | {
            "is_eligible": True,
            "sampling_weight": 1.0,
        }
        for name, rows in {"units": units, "audience": audience}.items():
            self.connection.register(
                f"given_{name}", rows.assign(**{k: x for k, x in defaults.items() if k not in rows})
            )
            self._keep(name, f"select * replace (arm::text as arm) from given_{name}")
        terms = audience.groupby("experiment").unit.nunique().astype(float).rename("audience_units").reset_index()
        terms = terms.assign(**{name: settings.get(name, default) for name, default in TERMS.items()})
        self.connection.register("terms", terms.assign(**{name: float(settings.get(name, "nan")) for name in LIMITS}))
        self._evaluate(is_cross_fitted="final_score" in units, is_clustered=bool(units.cluster.notna().any()))
        self._calibrate(is_effect)
        self._value(has_limits=any(name in settings for name in LIMITS))

    def table(self, name: str) -> pd.DataFrame:
        return self.connection.sql(f"from {name}").df()

    def listed(self) -> pd.DataFrame:
        """The audience's rows that the recommended policy treats, before any random thinning."""
        return self.table("""(
            select audience.*, options.uplift, options.cost, options.gain
            from options join audience using (experiment, unit, arm) join policy using (experiment)
            left join (select experiment, unit, option, true as is_picked from picks) using (experiment, unit, option)
            where is_recommended and options.is_eligible
                and if(kind = 'targeted', is_picked, policy.arm = options.arm))""")

    def targeted(self) -> pd.DataFrame:
        return self.table(
            "(select audience.*, uplift, cost, gain from picks join audience using (experiment, unit, arm))"
        )

    def curve(self, has_one_arm: bool = False) -> pd.DataFrame:
        for name, options in {"steps": "options", "measured_steps": "measured"}.items():
            known = "where is_out_of_sample"
            if has_one_arm:
                self._make(name, curve.single_steps, cells=f"from {options}_cells {known}")
            else:
                self._make(name, curve.upgrade_steps, options=f"from {options} {known}")
        self._make("curve", curve.spend_curve, measured="from measured_cells where is_out_of_sample")
        return self.table("curve order by experiment, point")

    def reported(self, column: str) -> pd.DataFrame:
        """The policies, with their effect on another outcome of `units`, as the macro `policy_outcomes` gives it."""
        nothing = "null::double as outcome_control, null::double as outcome_treated"
        other = f"select * replace ({column}::double as outcome, {nothing}) from rows"
        self._make("other_sides", evidence.side_levels, evidence=other)
        self._make("other", evidence.doubly_robust_scores, evidence=other, sides="from other_sides")
        for name in ("measured", "wanted"):
            options = f"""select {name}.* replace (0e0 as uplift, other.effect as effect)
                from {name} join arms using (experiment, arm)
                join other on (other.ranking, unit_id) = (arms.ranking, unit)"""
            self._make(f"other_{name}_cells", cells.option_cells, options=options)
        for name in ("options", "picks"):
            self._keep(f"other_{name}_cells", f"select * replace (0e0 as uplift) from {name}_cells")
        self._policies("other_", "select * replace (true as is_measured) from standards")
        return self.table("other_policy")

    def _evaluate(self, is_cross_fitted: bool, is_clustered: bool) -> None:
        self._keep(
            "arms",
            """select *, (row_number() over (order by experiment, arm))::int as ranking
            from (select distinct experiment, arm from units)""",
        )
        self._keep(
            "rows",
            """select * replace (coalesce(cluster, unit)::bigint as cluster), unit as unit_id, '' as round, '' as model,
                1 as model_version, true as is_deciding, is_out_of_sample as is_ranked, 0e0 as instability
            from units join arms using (experiment, arm)""",
        )
        self._keep("evidence", evidence.ranked_within_folds.sql(rows="from rows") if is_cross_fitted else "from rows")
        rankings = "select ranking, 0e0 as origin, false as is_observational, max(instability) as instability"
        given = {"units": "select * from data", "rankings": f"{rankings} from data group by ranking"}
        ranked = self.connection.sql("from evidence where is_ranked").to_arrow_table()
        stages = Stages(duckdb.connect(), ranked, given, CLUSTERED if is_clustered else {})
        for name in ("blocks", "metrics", "gain_curve"):
            self.connection.register(f"found_{name}", stages.read(stages[name]))
            self._keep(name, f"select *, 0e0 as origin from found_{name} join arms using (ranking)")

    def _calibrate(self, is_effect: bool) -> None:
        self._make("sides", evidence.side_levels)
        self._make("scored", evidence.doubly_robust_scores)
        self._keep(
            "candidates",
            """select rows.* exclude (score, cluster), units.cluster, scored.score, effect, weight,
                if(rows.side = 1, weight, 0) as treated_weight, (rows.outcome > 0)::double as conversions,
                if(rows.is_eligible, rows.value, 0) as stake
            from scored join rows using (ranking, unit_id)
            join units on (units.experiment, units.arm, units.unit) = (rows.experiment, rows.arm, rows.unit)""",
        )
        slopes = f"select *, value as slope, se as slope_se, {is_effect} as is_effect, false as is_dose from metrics"
        self._make(
            "pieces",
            calibration.score_pieces,
            measured="from candidates",
            slopes=f"{slopes} where metric = 'blp_slope'",
        )

    def _value(self, has_limits: bool) -> None:
        unmeasured = ", ".join(
            f"null::double as {name}" for name in ("effect", "treated_weight", "outcome", "conversions")
        )
        listed = f"select *, {_UNKNOWN}, {unmeasured}, true as is_out_of_sample, null::bigint as cluster from audience"
        self._make("options", economics.priced_options, candidates=listed)
        self._make(
            "measured",
            economics.priced_options,
            candidates=f"select *, {_UNKNOWN}, 0e0 as draw from candidates",
            terms="select * replace (false as significant_only) from terms",
        )
        self._make("limits", economics.round_limits)
        self._make("taken", allocation.allocate, options=economics.open_options.sql(options="from options"))
        self._keep("picks", "from options semi join taken using (experiment, unit, option)")
        if self.table("(select max(option) as option from options)").option[0]:
            self._keep("measured", "select * replace (coalesce(cluster, unit) as cluster) from measured")
        wanted = "from measured where gain > 0" if has_limits else allocation.best_options.sql(options="from measured")
        self._keep("wanted", f"from measured semi join ({wanted}) using (experiment, unit, option)")
        for name in ("options", "picks", "measured", "wanted"):
            self._make(f"{name}_cells", cells.option_cells, options=f"from {name}")
        self._keep(
            "standards",
            """select * from terms
            join (select experiment, avg(instability) as instability
                from (select ranking, instability from evidence) join arms using (ranking) group by 1
            ) using (experiment)
            join (select experiment, least(max(if(keeps_score, 1, piece + 1)), 8)::double as cuts
                from pieces group by 1) using (experiment)""",
        )
        self._policies("", "from standards")

    def _policies(self, prefix: str, standards: str) -> None:
        self._make(
            f"{prefix}policy",
            values.policy_values,
            options=f"from {prefix}options_cells",
            picks=f"select *, -1 as source, 1 as stands_for from {prefix}picks_cells",
            measured=f"from {prefix}measured_cells",
            wanted=f"select *, -1 as source, 1 as stands_for from {prefix}wanted_cells where is_out_of_sample",
            standards=standards,
            arms="from pieces",
            rooms="select 0 as experiment, 0 as source, 1e0 as most where false",
            policies="select experiment, -1 as source, 'targeted' as policy, 'targeted' as kind from terms",
        )

    def _make(self, name: str, query: Query, **inputs: str) -> None:
        """An input that is not given is the table of its name."""
        self._keep(name, query.sql(**{each: f"from {each}" for each in query.inputs} | inputs))

    def _keep(self, name: str, select: str) -> None:
        self.connection.sql(f"create or replace table {name} as {select}")
