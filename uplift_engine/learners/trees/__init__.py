"""Trees that split on differences in the effect, all from one histogram grower."""
