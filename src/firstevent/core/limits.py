"""Sizes far above real use, beyond which input is refused before it costs time or memory."""

MAX_ROWS = 200_000_000
MAX_COLUMNS = 10_000
MAX_EVENT_CODES = 100
MAX_GROUPS = 1_000
MAX_IMPUTATIONS = 1_000
MAX_RESAMPLES = 100_000
MAX_PREDICTION_CELLS = 1_000_000_000
MAX_UNPACKED_BYTES = 20 * 2**30
MAX_FILE_BYTES = 4 * 2**30
MAX_SHEET_CELLS = 50_000_000
MAX_LINE_LENGTH = 2**21
MAX_PACKING_RATIO = 100
ALWAYS_UNPACKED_BYTES = 2**27
"""A small file may unpack to this, whatever the ratio."""
