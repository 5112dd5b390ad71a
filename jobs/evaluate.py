#!/usr/bin/env python3
"""`tcam evaluate`, for `ray job submit`."""

import sys

from pipelines.cli import main

if __name__ == "__main__":  # the local executor's workers import this file
    main(["evaluate", *sys.argv[1:]])
