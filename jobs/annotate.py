#!/usr/bin/env python3
"""`tcam annotate`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["annotate", *sys.argv[1:]])
