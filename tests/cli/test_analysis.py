import numpy as np
import pandas as pd
import pytest

from tests.support.projects import public_data, query, uplift
from uplift_engine import UpliftError

QUARTILES = [(375, 750), (500, 650), (750, 775), (1000, 900)]
PUBLISHED = {  # buckets and bucket: effect, its interval, p
    (4, 1): (0.030, 0.024874, 0.035126, 2.6e-30),
    (4, 2): (0.012, 0.006809, 0.017191, 5.9e-06),
    (4, 3): (0.002, -0.003933, 0.007933, 0.508836),
    (4, 4): (-0.008, -0.014569, -0.001431, 0.017003),
    (2, 1): (0.021, 0.017351, 0.024649, 1.9e-29),
    (2, 2): (-0.003, -0.007428, 0.001428, 0.184237),
    "all": (0.009, 0.006127, 0.011873, 8.4e-10),
}
HILLSTROM = ["--arm", "segment", "--control", "No E-Mail", "--outcome", "visit"]
HILLSTROM += ["--features", "recency,history,mens,womens,zip_code,newbie,channel"]
ROLES = ["--arm", "arm", "--control", "control", "--outcome", "y"]


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cart")
    groups = [
        pd.DataFrame({"arm": arm, "y": (np.arange(12_500) < buyers).astype(int), "predicted": 4 - quartile})
        for quartile, counts in enumerate(QUARTILES)
        for arm, buyers in zip(("control", "reminder"), counts, strict=True)
    ]
    pd.concat(groups).to_csv(folder / "cart.csv", index=False)
    uplift("analyze", folder / "cart.csv", *ROLES, "--score", "predicted", "--dir", folder)
    return folder


def test_the_cart_reminder_example_gives_the_published_numbers(cart):
    buckets = query(cart, "from uplift_bucket_effects where model = 'predicted'").set_index(["buckets", "bucket"])
    overall = query(cart, "from uplift_average_effects").iloc[0]
    for group, (*numbers, p_value) in PUBLISHED.items():
        row = overall if group == "all" else buckets.loc[group]
        assert [row.effect, row.effect_low, row.effect_high] == pytest.approx(numbers, abs=5e-7)
        assert row.p_value == (
            pytest.approx(p_value, abs=5e-7) if p_value > 0.01 else pytest.approx(p_value, rel=0.03, abs=0)
        )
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


@pytest.mark.slow
def test_hillstrom_shows_whom_the_womens_mail_moves(tmp_path):
    p_values = []
    for seed in range(10):
        uplift("analyze", public_data("hillstrom.csv"), *HILLSTROM, "--dir", tmp_path, "--seed", seed)
        metric = "from uplift_metrics where model = 'auto' and arm = 'Womens E-Mail' and metric = 'rate_qini'"
        p_values.append(query(tmp_path, f"{metric} and value > 0").p_value.min())
    print(p_values)
    effects = query(tmp_path, "from uplift_average_effects order by arm").effect
    assert effects.tolist() == pytest.approx([0.076590, 0.045233], abs=5e-7)
    assert sum(p < 0.05 for p in p_values) >= 8
