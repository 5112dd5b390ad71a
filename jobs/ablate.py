#!/usr/bin/env python3
"""`tcam ablate`, for `ray job submit`."""

import sys

from pipelines.cli import main

if __name__ == "__main__":  # the local executor's workers import this file
    main(["ablate", *sys.argv[1:]])
