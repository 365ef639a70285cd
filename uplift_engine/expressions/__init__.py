"""Statistics as Ibis expressions: table in, table out, no I/O."""
