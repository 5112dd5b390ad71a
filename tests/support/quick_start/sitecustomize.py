"""The tests start hundreds of short processes, and collecting garbage during imports would take a sixth of each."""

import gc

gc.set_threshold(50_000)
