"""The words in which the report speaks to its reader."""

import re

from pydantic import Field

from uplift_engine.declaration.base import Section

_ID_OF_A_NOUN = re.compile(r"([A-Za-z]{3,}?)(?:[_ ](?:id|Id|ID)|(?<=[a-z])I[dD])")


class Report(Section):
    title: str | None = Field(None, description="Stands above the headline, beside the experiment's name.")
    unit: str | None = Field(None, description="What one unit is called. By default, `user` for an id `user_id`.")
    units: str | None = Field(None, description="Its plural, where that is not regular.")
    currency: str = Field("", description="That of the value and the costs: a sign such as $, or a code such as EUR.")

    def nouns(self, id_column: str) -> tuple[str, str]:
        """The singular and the plural."""
        found = _ID_OF_A_NOUN.fullmatch(id_column)
        one = self.unit or (found[1].lower() if found else "unit")
        stem = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", one))
        return one, self.units or f"{stem}s"
