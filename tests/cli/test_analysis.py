import pytest
from pandas.testing import assert_frame_equal

from benchmarks.outcome_worlds import calls
from tests.evaluation.data import CART_NUMBERS, assert_cart_numbers, cart_reminder
from tests.support.projects import query, uplift
from uplift_engine import UpliftError
from uplift_engine.project.dbt import Project

ROLES = ["--arm", "arm", "--control", "control", "--outcome", "y"]


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cart")
    units = cart_reminder().rename(columns={"s": "predicted"})
    units.assign(arm=units.arm.map({0: "control", 1: "reminder"})).to_csv(folder / "cart.csv", index=False)
    uplift("analyze", folder / "cart.csv", *ROLES, "--score", "predicted", "--dir", folder)
    return folder


def test_the_cart_reminder_example_gives_the_published_numbers(cart):
    buckets = query(cart, "from uplift_bucket_effects where model = 'predicted'").set_index(["buckets", "bucket"])
    overall = query(cart, "from uplift_average_effects").iloc[0]
    for key in CART_NUMBERS:
        assert_cart_numbers(overall if key == "all" else buckets.loc[key], key)
    assert overall.relative_effect == pytest.approx(0.1714, abs=5e-5)
    curve = query(cart, "from uplift_gain_curve where share in (0.25, 0.5, 0.75, 1) order by share")
    assert curve.qini.tolist() == pytest.approx([375, 525, 550, 450])
    assert (1000 * curve.lift).tolist() == pytest.approx([30, 21, 14.67, 9], abs=0.005)


def test_a_bad_file_leaves_the_earlier_analysis_whole(cart):
    (cart / "bad.csv").write_text("arm,y\ncontrol,1\nreminder,perhaps\n")
    with pytest.raises(UpliftError, match="'perhaps'"):
        uplift("analyze", cart / "bad.csv", *ROLES, "--dir", cart)
    assert len(query(cart, "from uplift_files.analysis")) == 100_000
    uplift("sync", cart, "--check")


def test_an_edited_project_is_not_overwritten(cart):
    settings = cart / "dbt_project.yml"
    settings.write_text(edited := "# mine\n" + settings.read_text())
    with pytest.raises(UpliftError, match="Nothing was written"):
        uplift("analyze", cart / "cart.csv", *ROLES, "--dir", cart)
    assert settings.read_text() == edited


@pytest.fixture
def small(tmp_path):
    rows = (f"{n % 2 if n > 3 else 'NaN'},{n // 2 % 2},{'01' if n % 3 else '1'},{n % 5}" for n in range(200))
    (tmp_path / "small.csv").write_text("\n".join(['arm,y,zip,"a, b"', *rows]))
    return tmp_path / "small.csv", "--arm", "arm", "--control", "0", "--dir", tmp_path


def test_names_in_options_and_a_missing_arm(small, tmp_path):
    printed = uplift("analyze", *small, "--outcome", "y", "--segments", 'zip,"a, b"', "--categories", "ZIP")
    assert "Left out 4 units" in printed
    levels = query(tmp_path, "select segment, list(level order by level) from uplift_segment_effects group by 1")
    assert {name: list(found) for name, found in levels.values} == {"zip": ["01", "1"], "a, b": list("01234")}
    with pytest.raises(UpliftError, match="--categories names 'zap'"):
        uplift("analyze", *small, "--outcome", "y", "--segments", "zip", "--categories", "zap")
    with pytest.raises(UpliftError, match="both the treatment and the outcome"):
        uplift("analyze", *small, "--outcome", "ARM")


@pytest.mark.slow
def test_an_experiment_that_never_passed_its_checks_holds_back_no_other(small, tmp_path):
    for name, features in (("bad", "y"), ("good", "zip")):
        with pytest.raises(UpliftError, match="bad was stopped by its checks"):
            uplift("analyze", *small, "--outcome", "y", "--features", features, "--name", name)
    assert query(tmp_path, "select distinct experiment from uplift_decisions").experiment.tolist() == ["good"]
    assert "Did the treatment work?" in uplift("status", tmp_path, "--experiment", "good")
    assert "good" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_dbt_builds_what_the_first_analysis_built_and_keeps_its_model(tmp_path):
    def built():
        names = query(tmp_path, "select table_name, table_type from information_schema.tables order by all")
        shared = (name for name in names.table_name if name.startswith("uplift_"))
        return names, {name: query(tmp_path, f"from {name} order by all") for name in shared}

    rows = calls(1_500)
    rows.to_csv(tmp_path / "calls.csv", index=False)
    rows[:300].to_csv(tmp_path / "today.csv", index=False)
    options = ["--unit=id", "--arm=arm", "--control=none", "--outcome=bought", "--features=x,z", "--value=40"]
    uplift("analyze", tmp_path / "calls.csv", *options, "--audience", tmp_path / "today.csv", "--dir", tmp_path)
    names, first = built()
    Project(tmp_path).run("--full-refresh")
    again, second = built()
    assert names.equals(again)
    assert (len(second["uplift_locations"]), set(second["uplift_models"].model_version)) == (1, {1})
    for name in first:
        assert_frame_equal(*(each[name].select_dtypes(exclude="datetime") for each in (first, second)), obj=name)


def test_all_features_of_a_file_from_excel(tmp_path):
    lines = (
        f"{n}\t{'aé'[n % 2]}\t${n % 2 * 1000 + n // 2 % 5:,}.50\t{n // 2 % 9}%\t{n // 2 % 28 + 1}/3/2025\t{n % 2}"
        for n in range(60)
    )
    (tmp_path / "units.txt").write_text("\n".join(["id\tarm\ty\tRate\tjoined\topened", *lines]), encoding="utf-16")
    roles = ["--arm=arm", "--control=a", "--outcome=y", "--unit=ID", "--segments=rate"]
    printed = uplift("analyze", tmp_path / "units.txt", *roles, "--all-features", "--exclude=Opened", "--dir", tmp_path)
    assert "Features: rate, joined\n" in printed
    assert query(tmp_path, "from uplift_average_effects").effect.tolist() == pytest.approx([1000])
    assert query(tmp_path, "select max(rate), min(joined) from analysis_frame").values.tolist() == [[0.08, 20148]]


@pytest.mark.slow
def test_declared_shares_are_checked_and_the_check_can_be_waived(small, tmp_path):
    with pytest.raises(UpliftError, match="sample_ratio"):
        uplift("analyze", *small, "--outcome", "y", "--shares", "0=0.2,1=0.8")
    uplift("analyze", *small, "--outcome", "y", "--shares", "0=0.2,1=0.8", "--waive", "sample_ratio=It's {{ known }}")
    [(status, detail)] = query(
        tmp_path, "select status, detail from uplift_checks where check_name = 'sample_ratio'"
    ).values
    assert status == "warn"
    assert "It's {{ known }}" in detail


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--shares=0.5,0.5", "--shares '0.5' is not ARM=AMOUNT"),
        ("--shares=0=0.5,1=0.7", "add up to 1.2"),
        ("--exclude=zip", "--all-features"),
        ("--waive=known_arms", "waive.known_arms.*'sample_ratio'"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_built(small, option, words):
    with pytest.raises(UpliftError, match=words):
        uplift("analyze", *small, "--outcome", "y", option)


@pytest.mark.slow
def test_a_ramp_and_blank_revenue_stop_with_the_options_that_settle_them(tmp_path):
    # Each day the mail adds 1 a head. It goes to a tenth in a week of 2 a head, and to half in a week of 4.
    lines = (
        f"2026-03-{day + 1:02},{'mail' if is_mailed else 'control'},"
        f"{'' if n % 5 else 5 * (2 + day // 7 * 2 + is_mailed)}"
        for day in range(14)
        for n in range(200)
        for is_mailed in [n < (20 if day < 7 else 100)]
    )
    (tmp_path / "ramp.csv").write_text("\n".join(["sent,arm,y", *lines]))
    analyze = ["analyze", tmp_path / "ramp.csv", *ROLES, "--at", "sent", "--dir", tmp_path]
    with pytest.raises(UpliftError, match=r"(?s)up to 2026-03-07.*--period day.*--if-missing 0"):
        uplift(*analyze)
    uplift(*analyze, "--period", "day", "--if-missing", "0")
    assert query(tmp_path, "from uplift_average_effects").effect.item() == pytest.approx(1)
