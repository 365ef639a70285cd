"""Writes users' names and text into DuckDB's SQL, where a parameter cannot stand."""


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
