"""Reads and writes files on any storage, and parses the files that users supply."""
