"""`BONN` and `Bonn.` are the category `Bonn`. Codes, which are short or hold digits, keep their spelling."""

from unicodedata import normalize

from uplift_engine.files.cells import Rows
from uplift_engine.sql import quote, text

_WORDS = r"\pL[\pL\pM -]+[\pL\pM]\.?"
_MOST_LEVELS = 10_000  # models and segments tell only the commonest apart


def with_one_spelling(rows: Rows, categories: list[str], experiment: Rows | None) -> Rows:
    """Each word as it is most often written: for an audience, in the experiment."""
    if not categories:
        return rows
    own = _levels(rows, categories)
    usual: dict[tuple[int, str], str] = {}
    for position, level in own if experiment is None else _levels(experiment, categories) + own:
        usual.setdefault((position, _key(level)), level)
    changes = dict.fromkeys(categories, "")
    for position, level in own:
        if (spelling := usual[position, _key(level)]) != level:
            changes[categories[position]] += f" when {text(level)} then {text(spelling)}"
    cases = [
        f"case {quote(name)}{each} else {quote(name)} end as {quote(name)}" for name, each in changes.items() if each
    ]
    return rows.select(f"* replace ({', '.join(cases)})") if cases else rows


def _key(level: str) -> str:
    return normalize("NFKC", level).lower().removesuffix(".")


def _levels(rows: Rows, names: list[str]) -> list[tuple[int, str]]:
    """With their column's position, the commonest first."""
    cells = rows.select(f"unnest(range({len(names)})) as position, unnest([{', '.join(map(quote, names))}]) as level")
    counts = cells.aggregate("position, level, count(*) as n", "position, level")
    words = counts.filter(f"regexp_full_match(level, {text(_WORDS)})").order("n desc, level, position")
    return [(position, level) for position, level, _ in words.limit(_MOST_LEVELS).fetchall()]
