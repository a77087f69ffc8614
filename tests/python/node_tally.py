"""A pytest plugin that counts the node tests' outcomes, from all workers."""

from collections import Counter, defaultdict

import pytest

LEAST_PASSING = 0.95


class NodeTally:
    def __init__(self):
        self.counts = defaultdict(Counter)
        self.in_scope = 0

    def too_many_refused(self, device):
        """Judged against all tests in scope, so a selection fails only if the whole would."""
        return self.counts[device]["refused"] > (1 - LEAST_PASSING) * self.in_scope

    def pytest_runtest_logreport(self, report):
        result = dict(report.user_properties).get("node_case")
        if result and report.when == "call":
            device, outcome, self.in_scope = result
            self.counts[device][outcome] += 1

    def pytest_sessionfinish(self, session):
        if any(map(self.too_many_refused, self.counts)):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for device, counts in self.counts.items():
            tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
            terminalreporter.line(f"node tests on {device}, of {self.in_scope} in scope: {tally}")
            if self.too_many_refused(device):
                terminalreporter.line(f"FAILED: under {LEAST_PASSING:.0%} pass", red=True)
