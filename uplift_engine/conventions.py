"""Constants on which the learners, the statistics and the dbt package must agree."""

Z_95 = 1.959963984540054  # every interval is a 95% one
FOLDS = 5  # of cross-fitting. Stored models hold a fit for each, so it cannot change
MAX_CROSS_FITTED = 400_000  # units; in a larger experiment, one holdout is precise enough
MIN_TRAINING_UNITS = 20  # in each arm
MAX_ARMS = 100  # the control included
MAX_LEVELS_REPORTED = 50  # of a segment or a category; the rest are '(other)'
BOUNDS = ("", "_low", "_high")  # the endings of an estimate's column and of its interval's

# An outcome is extreme if it holds more variance than all smaller ones together. Models and decisions cap it.
MAX_EXTREMES = 5  # any more are the shape of the distribution
MIN_SMALLER_RESPONSES = 20  # among fewer, one often stands out

# Units that were watched to a horizon speak for those that were not.
LEAST_AT_HORIZON = 30  # in each arm
MOST_CENSORED_FOR_EACH = 20

# In format 1 a frozen policy's calibration has no line. Before 3 it has no doses, further outcomes or further limits.
POLICY_FORMAT = 3


def most_copied_rows(columns: int) -> int:
    """A table with more is read where it lies, if it can be."""
    return min(MAX_CROSS_FITTED, 20_000_000 // max(columns, 1))
