"""Decision rules and their value as Ibis expressions: table in, table out, no I/O."""
