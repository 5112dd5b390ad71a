#!/usr/bin/env python3
"""`tcam index`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["index", *sys.argv[1:]])
