"""The one flow that every command goes through: extract.py, then annotate.py."""
