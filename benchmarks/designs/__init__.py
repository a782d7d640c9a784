"""Study designs with a known truth, and what firstevent reports under each.

To add one, put a module in this folder with a list ``DESIGNS`` of `Design`. ``python -m benchmarks.designs`` runs them.
"""
