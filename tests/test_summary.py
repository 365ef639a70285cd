import shutil
import subprocess
import sys
from pathlib import Path


def test_a_skipped_test_is_named_with_its_cause_and_fails_nothing(tmp_path):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_real.py").write_text("import pytest\ndef test_mail(): pytest.skip('mail.csv is missing')\n")
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "! NOT TESTED: mail.csv is missing !" in done.stdout
    assert "test_real.py::test_mail" in done.stdout
