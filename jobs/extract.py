#!/usr/bin/env python3
"""`tcam extract`, for `ray job submit`."""

import sys

from pipelines.cli import main

if __name__ == "__main__":  # the local executor's workers import this file
    main(["extract", *sys.argv[1:]])
