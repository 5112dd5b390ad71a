#!/usr/bin/env python3
"""`tcam ablate`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["ablate", *sys.argv[1:]])
