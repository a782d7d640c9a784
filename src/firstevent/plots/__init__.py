"""Figures of finished results. Each takes a result, or several by name, and returns Matplotlib axes."""

lazy from firstevent.plots.calibration_plot import calibration as calibration
lazy from firstevent.plots.curves import decision_curve as decision_curve
lazy from firstevent.plots.curves import roc as roc
lazy from firstevent.plots.explaining import effect as effect
lazy from firstevent.plots.explaining import importance as importance
lazy from firstevent.plots.explaining import schoenfeld as schoenfeld
lazy from firstevent.plots.follow_up import durations as durations
lazy from firstevent.plots.follow_up import event_counts as event_counts
lazy from firstevent.plots.follow_up import incidence as incidence
lazy from firstevent.plots.in_time import accuracy_in_time as accuracy_in_time
lazy from firstevent.plots.in_time import calibration_in_time as calibration_in_time
lazy from firstevent.plots.in_time import scores_in_time as scores_in_time
lazy from firstevent.plots.instability_plot import instability as instability

__all__ = [name for name in dir() if not name.startswith("_")]
