"""How scores are judged."""

from typing import Self

from pydantic import Field, model_validator

from uplift_engine.declaration.base import Column
from uplift_engine.declaration.features import frame_name
from uplift_engine.declaration.learning import LearningSettings, model_name
from uplift_engine.declaration.tables import TableSettings

MAX_CLAN_FEATURES = 100


class EvaluationSettings(LearningSettings, TableSettings):
    clan: list[Column] | None = Field(
        None,
        max_length=MAX_CLAN_FEATURES,
        description="Features or attributes to compare between the most and least affected. By default, the features.",
    )
    repeated_splits: int = Field(
        0, ge=0, le=250, description="Retrains the first learner on this many random halves, to test its heterogeneity."
    )

    @model_validator(mode="after")
    def _clan_is_known(self) -> Self:
        names = self.column_names
        if self.clan is None:
            self.clan = self.feature_names[:MAX_CLAN_FEATURES]
        self.clan = list(dict.fromkeys(name if name in names else frame_name(name) for name in self.clan))
        if unknown := [name for name in self.clan if name not in names]:
            raise ValueError(
                f"`clan` names {', '.join(unknown)}, which is no feature or attribute; choose from {names}"
            )
        return self

    @model_validator(mode="after")
    def _models_can_be_judged(self) -> Self:
        learners = list(map(model_name, self.learners)) if self.features else []
        if self.repeated_splits and not learners:
            raise ValueError("`repeated_splits` retrains a model, so it needs `features` and `learners`")
        if shared := [name for name in self.score_names if name in learners]:
            raise ValueError(f"the score {shared[0]} has a learner's name, so results would mix them; rename it")
        return self
