"""From answers to regressions and a report."""
