#!/usr/bin/env python3
"""`tcam extract`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["extract", *sys.argv[1:]])
