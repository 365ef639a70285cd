"""How scores are judged."""

from uplift_engine.declaration.base import Section


class EvaluationSettings(Section):
    pass
