"""The declaration as a JSON Schema of dbt_project.yml, for editors: `python -m uplift_engine.declaration.schema`."""

import json
from typing import Any

from uplift_engine.declaration.experiment import Experiment
from uplift_engine.declaration.export import Export


def project_schema() -> dict[str, Any]:
    # A date and Jinja are both text to a validator that reads no formats, so a value may fit several of its forms.
    experiment = json.loads(json.dumps(Experiment.model_json_schema()).replace('"oneOf"', '"anyOf"'))
    sections = experiment.pop("$defs")
    # Short forms that validators expand, which pydantic cannot know of.
    sections["Aggregate"] = {"anyOf": [{"type": "string"}, sections["Aggregate"]]}
    sections["Cost"] = {"anyOf": [{"type": ["number", "string"]}, sections["Cost"]]}
    sections["Assignments"] |= {
        "required": ["unit"],
        "oneOf": [{"required": ["arm", "control"]}, {"required": ["dose"]}],
    }
    costs = sections["Economics"]["properties"]
    costs["cost"] = {"anyOf": [costs["cost"], {"$ref": "#/$defs/Cost"}]}
    retired = {"type": "object", "required": ["enabled"], "properties": {"enabled": {"const": False}}}
    block = {
        "properties": {
            "experiments": {"additionalProperties": {"anyOf": [experiment, retired]}},
            "contact_cap": {"type": "integer", "minimum": 1},
            "export": Export.model_json_schema(),
        },
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {"vars": {"properties": {"uplift": block}}},
        "$defs": sections,
    }


if __name__ == "__main__":
    print(json.dumps(project_schema(), indent=1))
