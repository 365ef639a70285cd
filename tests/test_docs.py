"""The manual's examples, run on the demo."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

import uplift_engine
from tests.support.projects import query, uplift
from uplift_engine.cli.main import app
from uplift_engine.project.dbt import Project
from uplift_engine.project.sync import read_declarations

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
DEMO = yaml.safe_load((CHECKOUT / "dbt_project/dbt_project.yml").read_text())
SCHEMA = json.loads((CHECKOUT / "docs/declaration.schema.json").read_text())
# These pages' SQL is a dbt model or reads files, which the tests of those topics build.
NOT_ON_THE_DEMO = {"bi.md", "evaluation.md"}


def examples(language, pages=PAGES):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in pages
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        )
    ]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "uplift_demo"
    return folder, uplift("demo", "--dir", folder)


def test_the_demo_tells_the_story_of_the_tutorial(demo):
    folder, printed = demo
    fifths = query(folder, "from uplift_bucket_effects where model = 'auto' and buckets = 5 order by bucket")
    assert query(folder, "from uplift_average_effects").effect_low.item() > 0
    assert fifths.effect_low[0] > 0 > fifths.effect_high[4]
    assert fifths.mean_control.idxmax() == 4
    assert query(folder, "from uplift_policy where is_recommended").policy.item() == "targeted"
    assert "cart_reminder: Target" in printed


def test_the_time_guards_pass_their_dbt_unit_tests(demo):
    shutil.copy(CHECKOUT / "dbt_project/models/time_guards.yml", demo[0] / "models")
    results = Project(demo[0]).invoke("test", "--select", "test_type:unit")
    assert [result.status for result in results if result.node.resource_type == "unit_test"] == ["pass"] * 3


@pytest.mark.parametrize("sql", examples("sql", [page for page in PAGES if page.name not in NOT_ON_THE_DEMO]))
def test_a_query_answers(demo, sql):
    needs_more = any(name in sql for name in ("mail_history", "uplift_confirmation", "uplift_limits"))
    assert query(demo[0], sql.replace("mail_history", "cart_reminder_history")).empty == needs_more


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_declaration_is_valid_and_fits_the_json_schema(text):
    settings = yaml.safe_load(text)
    if not {"vars", "models", "packages"} & set(settings):  # a few keys of one experiment
        settings = {
            "vars": {
                "uplift": {"experiments": {"shop": DEMO["vars"]["uplift"]["experiments"]["cart_reminder"] | settings}}
            }
        }
    elif settings.get("vars", {}).get("uplift", {}).get("experiments") == "...":
        settings["vars"]["uplift"]["experiments"] = {}
    jsonschema.validate(json.loads(json.dumps(settings, default=str)), SCHEMA)
    if "vars" in yaml.safe_load(text):
        assert read_declarations(settings["vars"]["uplift"]).problems == []


def test_the_json_schema_rejects_an_unknown_key():
    misspelt = json.loads(json.dumps(DEMO).replace("window_days", "window_dais"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(misspelt, SCHEMA)


@pytest.mark.parametrize("page", [page for page in PAGES if examples("python", [page])], ids=lambda page: page.stem)
def test_python_runs(demo, page, monkeypatch):
    """Each page's examples run in order, with the demo's frame as `data`."""
    monkeypatch.chdir(demo[0].parent)
    monkeypatch.setattr("plotly.graph_objects.Figure.show", lambda figure: None)
    data = query(demo[0], "select *, outcome as ordered from cart_reminder_frame order by unit_id limit 6000")
    data = data.assign(mine=-data.spend_180d, theirs=data.orders_30d, notifications=data.unit_id % 6)
    data["minutes"] = data.ordered + data.notifications**0.5
    names = {"uplift_engine": uplift_engine, "data": data, "new_data": data.head(100)}
    for example in examples("python", [page]):
        exec(example.values[0], names)
    results = {
        "model": lambda model: model.predict(names["new_data"]).drop_null(),
        "result": lambda result: result.metrics()["value"].drop_null(),
        "figures": lambda figures: figures["gain_curve:reminder"].data,
    }
    sizes = [len(read(names[name])) for name, read in results.items() if name in names]
    assert min(sizes, default=0) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_their_options_exist(page):
    commands = typer.main.get_command(app).commands
    for name, arguments in re.findall(r"(?:^|`)uplift ([a-z]+)((?:\\\n|[^`#\n])*)", page.read_text(), re.MULTILINE):
        known = {"--help", *(option for parameter in commands[name].params for option in parameter.opts)}
        assert set(re.findall(r"--[a-z-]+", arguments)) <= known, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
