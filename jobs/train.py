#!/usr/bin/env python3
"""`tcam train`, for `ray job submit`."""

import sys

from pipelines.cli import main

main(["train", *sys.argv[1:]])
