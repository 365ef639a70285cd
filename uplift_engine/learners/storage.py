"""The stored form of a model: a zip of one JSON document and NumPy arrays. Reading it runs none of its contents."""

import io
import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError

FORMAT = 1
_DOCUMENT = "model.json"

# The only classes that a stored model can hold. Their names and fields are the format: add, but never change.
_HOMES = {
    "uplift_engine.learners.model": "UpliftModel",
    "uplift_engine.learners.cross_fitting": "FoldModels",
    "uplift_engine.learners.features": "Column",
    "uplift_engine.learners.functions": "Feature Constant Filled Sum Product Ratio Clip Sigmoid Logit Bin Lookup "
    "Exp QuadraticForm",
    "uplift_engine.learners.neural.layers": "Interpolated Joined Network Output",
    "uplift_engine.learners.doses.model": "DoseModel",
    "uplift_engine.learners.doses.network": "DoseResponse",
    "uplift_engine.learners.boosting": "BoostedTrees",
    "uplift_engine.learners.estimators": "FittedEstimator",
    "uplift_engine.learners.trees.fitted": "Trees ForestVariance",
}
STORABLE = {name: f"{module}:{name}" for module, names in _HOMES.items() for name in names.split()}


def dump(root: object) -> bytes:
    """Objects are listed once each, after those that they refer to."""
    objects: list[dict[str, Any]] = []
    places: dict[int, int] = {}
    files: dict[str, bytes] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            files[name := f"{len(files)}.npy"] = buffer.getvalue()
            return {"array": name}
        if isinstance(value, bytes):
            files[name := f"{len(files)}.bin"] = value
            return {"bytes": name}
        if isinstance(value, dict):
            return {"mapping": {key: plain(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if not is_dataclass(value):
            return value.item() if isinstance(value, np.generic) else value
        if id(value) not in places:
            stored: Any = value.storable() if hasattr(value, "storable") else value
            if type(stored).__name__ not in STORABLE:
                raise UpliftError(f"A {type(stored).__name__} cannot be stored in a model.")
            state = {field.name: plain(getattr(stored, field.name)) for field in fields(stored)}
            places[id(value)] = len(objects)
            objects.append({"class": type(stored).__name__, "fields": state})
        return {"object": places[id(value)]}

    plain(root)
    document = json.dumps({"format": FORMAT, "objects": objects}, separators=(",", ":")).encode()
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in {_DOCUMENT: document, **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)  # a bare ZipInfo has a fixed date
    return output.getvalue()


def restore(stored: bytes) -> Any:
    objects: list[Any] = []

    def rebuilt(value: Any) -> Any:
        match value:
            case list():
                return [rebuilt(item) for item in value]
            case {"object": place}:
                return objects[place]
            case {"array": name}:
                return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            case {"bytes": name}:
                return archive.read(name)
            case {"mapping": items}:
                return {key: rebuilt(item) for key, item in items.items()}
        return value

    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if (written := document["format"]) <= FORMAT:
                for entry in document["objects"]:
                    state = {name: rebuilt(value) for name, value in entry["fields"].items()}
                    objects.append(resolve_name(STORABLE[entry["class"]])(**state))
                return objects[-1]
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError) as error:
        raise UpliftError(f"This is not a stored uplift model, or it is damaged ({error}). Train it again.") from error
    raise UpliftError(f"The model is in format {written} and this release reads up to {FORMAT}. Upgrade uplift-engine.")
