"""Users' scikit-learn estimators inside a model, and their stored forms without pickle."""

import io
import json
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uplift_engine.errors import UpliftError
from uplift_engine.learners.features import Column
from uplift_engine.learners.functions import Function, Rows
from uplift_engine.learners.pipelines import named_frame

# Beyond what skops trusts by itself: scikit-learn's containers of numbers, in the packages that hold estimators.
_TRUSTED = tuple(
    f"sklearn.{package}."
    for package in ("_loss", "calibration", "ensemble", "metrics._dist_metrics", "neighbors", "neural_network", "tree")
)


@dataclass(frozen=True, eq=False)
class LiveEstimator(Function):
    inputs: Sequence[Function]
    estimator: Any
    columns: Sequence[Column] | None = None  # where the estimator takes its inputs by name

    def compute(self, rows: Rows) -> np.ndarray:
        return _expected(self.estimator, _given(rows.matrix(self.inputs), self.columns))

    def storable(self) -> FittedEstimator:
        steps = getattr(self.estimator, "steps", None)
        if steps and (stored := _native_form(steps[-1][1])):
            earlier = _skops_bytes(self.estimator[:-1]) if steps[1:] else None
            return FittedEstimator(self.inputs, *stored, self.columns, earlier)
        kind, content = _native_form(self.estimator) or ("skops", _skops_bytes(self.estimator))
        return FittedEstimator(self.inputs, kind, content, self.columns)


@dataclass(frozen=True, eq=False)
class FittedEstimator(Function):
    """An estimator in its own library's format."""

    inputs: Sequence[Function]
    kind: str
    content: bytes
    columns: Sequence[Column] | None = None
    earlier_steps: bytes | None = None  # of a pipeline that ends in another library's estimator

    @cached_property
    def transformer(self) -> Any:
        return self.earlier_steps and _from_skops(self.earlier_steps)

    @cached_property
    def estimator(self) -> Any:
        if self.kind == "lightgbm":
            import lightgbm

            return lightgbm.Booster(model_str=self.content.decode())
        if self.kind == "xgboost":
            import xgboost

            return xgboost.Booster(model_file=bytearray(self.content))
        if self.kind == "skops":
            return _from_skops(self.content)
        import catboost

        model = catboost.CatBoostClassifier() if self.kind == "CatBoostClassifier" else catboost.CatBoostRegressor()
        return model.load_model(blob=self.content)

    def compute(self, rows: Rows) -> np.ndarray:
        x = _given(rows.matrix(self.inputs), self.columns)
        x = self.transformer.transform(x) if self.earlier_steps else x
        return (
            self.estimator.inplace_predict(x).astype(float) if self.kind == "xgboost" else _expected(self.estimator, x)
        )


def _given(x: np.ndarray, columns: Sequence[Column] | None) -> Any:
    return x if columns is None else named_frame(columns, x)


def _native_form(estimator: Any) -> tuple[str, bytes] | None:
    library = type(estimator).__module__.partition(".")[0]
    if library == "lightgbm":
        return library, estimator.booster_.model_to_string().encode()
    if library == "xgboost":
        return library, bytes(estimator.get_booster().save_raw("ubj"))
    return (type(estimator).__name__, _catboost_bytes(estimator)) if library == "catboost" else None


def _from_skops(content: bytes) -> Any:
    import skops.io

    return skops.io.loads(content, trusted=_trusted_types(content))


def _expected(estimator: Any, x: np.ndarray) -> np.ndarray:
    values = estimator.predict_proba(x)[:, 1] if hasattr(estimator, "predict_proba") else estimator.predict(x)
    return np.ravel(values).astype(float)


def _catboost_bytes(estimator: Any) -> bytes:
    for key in {"model_guid", "train_finish_time"} & set(estimator.get_metadata()):
        del estimator.get_metadata()[key]
    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(path := f"{folder}/model.cbm")
        return Path(path).read_bytes()


def _skops_bytes(estimator: Any) -> bytes:
    import skops.io

    try:
        content = skops.io.dumps(estimator)
    except (TypeError, ValueError, skops.io.exceptions.UnsupportedTypeException) as error:
        raise UpliftError(f"{type(estimator).__name__} cannot be stored without pickle: {error}") from error
    _trusted_types(content)
    return _renumbered(content)


def _trusted_types(content: bytes) -> list[str]:
    import skops.io

    names = skops.io.get_untrusted_types(data=content)
    if foreign := [name for name in names if not (name.startswith(_TRUSTED) and _is_class(name))]:
        raise UpliftError(
            f"Loading {foreign[0]} could run code, so a model cannot store it. "
            "Use an estimator of scikit-learn, LightGBM, XGBoost or CatBoost as the base."
        )
    return names


def _is_class(path: str) -> bool:
    """By its name alone, since looking it up would import whatever the file names."""
    return path.rpartition(".")[2].lstrip("_")[:1].isupper()


def _renumbered(content: bytes) -> bytes:
    """skops names objects by their addresses in memory. Counting them instead gives equal models equal bytes."""
    numbers: dict[Any, int] = {}
    files: dict[str, str] = {}

    def renumber(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" in node and "__id__" in node:
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
        if "__loader__" in node and "file" in node:
            node["file"] = files.setdefault(node["file"], f"{len(files)}{Path(node['file']).suffix}")
        return node

    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(output := io.BytesIO(), "w") as target:
        schema = json.loads(source.read("schema.json"), object_hook=renumber)
        target.writestr(zipfile.ZipInfo("schema.json"), json.dumps(schema))
        for old, new in files.items():
            target.writestr(zipfile.ZipInfo(new), source.read(old))
    return output.getvalue()
