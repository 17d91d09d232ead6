"""Make Wine's clock tick as that of Windows does. Dask waits for equal readings, and Wine gives none."""

import functools
import time

TICKS = 64  # a second

time.time = functools.partial(lambda fine: fine() * TICKS // 1 / TICKS, time.time)
