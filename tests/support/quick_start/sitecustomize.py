"""The tests start hundreds of short processes. Collecting garbage while they import and end would take a third."""

import atexit
import gc

gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
