"""Makes each test's dbt project quicker, and names at the end of a run what could not be tested."""

import gc
import os
import sys
from collections import defaultdict
from functools import cache

import parsedatetime
from dbt.adapters.base import impl
from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.tests import enable_test_caching

# Without bytecode, each command that a test starts would compile every module that it imports.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(200_000)  # as the command line does
enable_test_caching()  # dbt parses each macro's text once a process, not twice a project
# For each flag of each command dbt reads the source of the whole stack, and for each result it compiles two calendars.
BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
parsedatetime.Constants = cache(parsedatetime.Constants)


class DistinctFlags(list):
    """Each dbt command adds its adapter's flags to one list again. After hundreds, reading them takes ten seconds."""

    def extend(self, flags):
        super().extend([flag for flag in flags if flag not in self])


impl.DEFAULT_BASE_BEHAVIOR_FLAGS = DistinctFlags(impl.DEFAULT_BASE_BEHAVIOR_FLAGS)


def pytest_terminal_summary(terminalreporter):
    """A test skips only where its data, rights or program are missing. A count of skips would hide that in CI."""
    by_cause = defaultdict(list)
    for report in terminalreporter.stats.get("skipped", []):
        by_cause[report.longrepr[-1].removeprefix("Skipped: ")].append(report.nodeid)
    for cause, tests in by_cause.items():
        terminalreporter.write_sep("!", f"NOT TESTED: {cause}", red=True, bold=True)
        terminalreporter.write_line("\n".join(tests))
