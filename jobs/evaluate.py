#!/usr/bin/env python3
"""`tcam evaluate`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["evaluate", *sys.argv[1:]])
