import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def test_a_race_that_fails_costs_no_other_its_row(monkeypatch, capsys):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.chdir(BENCHMARKS)
    import races

    scripts = {
        "first": "racing.record('first', 'peer', seconds=(1, 3))",
        "broken": "racing.whole_process('a step', [sys.executable, '-c', 'exit(1)'])",
        "last": "racing.record('last', 'peer', seconds=(2, 1), error=(0.1, 0.2))",
    }
    commands = {name: [sys.executable, "-c", f"import racing, sys; {code}"] for name, code in scripts.items()}
    assert races.run(commands) == ["broken"]
    rows = capsys.readouterr().out.splitlines()[-2:]
    assert rows == ["| first | peer | 3 | 1 / 3 |  |  |", "| last | peer | 0.5 | 2 / 1 |  | 0.1 / 0.2 |"]
