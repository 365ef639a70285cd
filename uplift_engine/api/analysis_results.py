"""What `analyze` returns."""

from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from uplift_engine.api.charts import in_notebook, of_findings
from uplift_engine.api.evaluation_results import with_buckets
from uplift_engine.api.fitting import load
from uplift_engine.errors import UpliftError
from uplift_engine.project.direct import DirectBuild
from uplift_engine.report.findings import Findings
from uplift_engine.report.page import write_report
from uplift_engine.report.summary import summarise
from uplift_engine.report.verdict import verdict_of

_BY_UNIT = "try_cast(unit_id as hugeint), unit_id"


class Analysis:
    """Arrow tables of the `uplift_*` views that they are named after."""

    def __init__(self, relations: DirectBuild) -> None:
        self._relations = relations
        self.findings = Findings(relations.warehouse(), relations.plan.name, relations.plan)

    def verdict(self) -> pa.Table:
        """One row: what the list is expected to earn, and how sure that is."""
        return self.table("verdict")

    def policy(self) -> pa.Table:
        return self.table("policy")

    def decisions(self) -> pa.Table:
        """Each unit's action, in the order of the ids: without `unit`, that of the rows."""
        return self._read("decisions", _BY_UNIT)

    def scores(self) -> pa.Table:
        return self._read("scores", f"model, arm, split = 'audience', {_BY_UNIT}")

    def average_effects(self) -> pa.Table:
        return self.table("average_effects")

    def bucket_effects(self, buckets: int | None = 10) -> pa.Table:
        return with_buckets(self.table("bucket_effects"), buckets)

    def gain_curve(self) -> pa.Table:
        return self.table("gain_curve")

    def metrics(self) -> pa.Table:
        return self.table("metrics")

    def model_comparisons(self) -> pa.Table:
        return self.table("model_comparisons")

    def blp(self) -> pa.Table:
        return self.table("blp")

    def gates(self) -> pa.Table:
        return self.table("gates")

    def clan(self) -> pa.Table:
        return self.table("clan")

    def segment_effects(self) -> pa.Table:
        return self.table("segment_effects")

    def feature_effects(self) -> pa.Table:
        return self.table("feature_effects")

    def arm_comparisons(self) -> pa.Table:
        return self.table("arm_comparisons")

    def outcome_effects(self) -> pa.Table:
        return self.table("outcome_effects")

    def received_effects(self) -> pa.Table:
        """The overall row of each arm comes before those of its buckets."""
        return self._read("received_effects", "arm, bucket nulls first")

    def dose_response(self) -> pa.Table:
        return self.table("dose_response")

    def table(self, name: str) -> pa.Table:
        """Any shared view, such as `checks` or `spend_curve`."""
        return self._read(name.removeprefix("uplift_"), "all")

    @property
    def model(self) -> Any:
        """The deciding model, as `fit` would return it."""
        store = self._relations.get(f"{self.findings.name}_model")
        stored = self.findings.warehouse.query(f"select artifact from {store} where position = 0") if store else None
        if not stored:
            raise UpliftError("No model was trained. That needs `features`, and enough units in each arm.")
        return load(stored["artifact"][0].as_py())

    def write_report(self, path: str | PathLike[str]) -> None:
        write_report(Path(path), [self.findings])

    def __repr__(self) -> str:
        return summarise(verdict_of(self.findings), is_brief=True).strip()

    def _repr_html_(self) -> str:
        return in_notebook(repr(self), of_findings(self.findings) if self.findings.state == "ready" else [])

    def _read(self, name: str, order: str) -> pa.Table:
        if not (view := self._relations.get(f"uplift_{name}")):
            known = sorted(view.removeprefix("uplift_") for view in self._relations if view.startswith("uplift_"))
            raise UpliftError(f"There is no table {name!r}. Choose from {known}.")
        return self.findings.warehouse.query(f"select * from {view} order by {order}")
