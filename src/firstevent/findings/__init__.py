"""Checks and the verdict: functions of a report's finished tables."""
