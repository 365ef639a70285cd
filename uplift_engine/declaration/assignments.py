"""Who got which arm, with what probability, and which units are held out."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from uplift_engine.conventions import MAX_ARMS
from uplift_engine.declaration.base import Column, Label, Section, Table

LOWER_DOSES = "lower doses"
_ROUNDING = 0.011  # lets three arms be declared as 0.33 each


def _arm_shares(shares: dict[str, float]) -> dict[str, float]:
    if len(shares) > MAX_ARMS:
        raise ValueError(f"{len(shares):,} arms are declared and the limit is {MAX_ARMS}; merge some")
    total = sum(shares.values())
    if abs(total - 1) > _ROUNDING:
        raise ValueError(f"the shares add up to {total:g}; make them add up to 1")
    if len({arm.lower() for arm in shares}) < len(shares):
        raise ValueError("two arms differ only in letter case, so they are one arm; rename one")
    return {arm: share / total for arm, share in shares.items()}


Shares = Annotated[dict[Label, Annotated[float, Field(gt=0, lt=1)]], AfterValidator(_arm_shares)]


class Assignments(Table):
    unit: Column = Field(description="The column with the unit's id.")
    arm: Column = Field(description="The column with the arm received: words, numbers or booleans.")
    control: Label = Field(description="The arm that the others are compared with.")
    dose: Column | None = Field(None, description="In place of `arm` and `control`: the column with the amount given.")
    at: Column | None = Field(None, description="The time of assignment. Needed by anything with a time guard.")
    shares: Shares | None = Field(None, description="Each arm's planned share. By default, the observed ones.")
    strata: Column | None = Field(None, description="The column within whose values units were randomised.")
    period: Literal["day", "hour"] | None = Field(
        None, description="Where the shares changed over time: arms are compared within each such period."
    )
    stratum_shares: dict[Label, Shares] | None = Field(None, description="Planned shares, stratum by stratum.")
    probability: Column | None = Field(None, description="The column with the probability of the arm received.")
    cluster: Column | None = Field(None, description="The column with the id of the group randomised together.")
    round: Column | None = Field(None, description="The column that names the round of a recurring campaign.")
    received: Column | None = Field(None, description="The column that says whether the treatment reached the unit.")
    weight: Column | None = Field(None, description="The column with the sampling weight, where rows were thinned.")

    @model_validator(mode="before")
    @classmethod
    def _halves_as_arms(cls, given: Any) -> Any:
        """The checks compare the higher doses with the lower, as they would two arms."""
        if not isinstance(given, dict) or not given.get("dose"):
            return given
        for key in ("arm", "control", "shares", "stratum_shares", "probability"):
            if given.get(key) is not None:
                raise ValueError(f"`{key}` is for arms, and `dose` takes their place; remove one of the two")
        return given | {"arm": given["dose"], "control": LOWER_DOSES}

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if sum(design is not None for design in (self.shares, self.stratum_shares, self.probability)) > 1:
            raise ValueError("give only one of `shares`, `stratum_shares` and `probability`")
        if self.stratum_shares and not self.strata:
            raise ValueError("`stratum_shares` needs the column in `strata`")
        if self.round and not self.at:
            raise ValueError("a recurring campaign needs the time of assignment in `at`")
        if self.period and not self.at:
            raise ValueError("`period` needs the time of assignment in `at`")
        if self.period and self.planned_shares:
            raise ValueError("`period` is for shares that changed, and takes the place of planned ones; remove those")
        for shares in self._shares_by_stratum().values():
            if self.control not in shares:
                raise ValueError(f"the control {self.control!r} is not among the shares {list(shares)}; add it")
            if set(shares) != set(self.arms):
                raise ValueError("give every stratum a share of every arm")
        return self

    def _shares_by_stratum(self) -> dict[str | None, dict[str, float]]:
        return {None: self.shares} if self.shares else dict((self.stratum_shares or {}).items())

    @property
    def is_stratified(self) -> bool:
        return bool(self.strata or self.period)

    @property
    def arms(self) -> list[str]:
        """The declared arms; empty where the data says which there are."""
        return list(next(iter(self._shares_by_stratum().values()), {}))

    @property
    def planned_shares(self) -> list[dict[str, Any]]:
        return [
            {"stratum": stratum, "arm": arm, "share": share}
            for stratum, shares in self._shares_by_stratum().items()
            for arm, share in shares.items()
        ]


class Split(Section):
    holdout: float = Field(
        0.3, gt=0, lt=1, description="The share kept from training. Unless declared, only a large experiment has one."
    )
    seed: int = Field(0, description="Another seed gives another split and other folds.")
    by: Column | None = Field(None, description="A column of the assignments to hash in place of the unit's id.")
    holdout_from_round: Label | None = Field(None, description="Hold out this round and later ones instead.")

    @property
    def is_declared(self) -> bool:
        return "holdout" in self.model_fields_set or self.holdout_from_round is not None
