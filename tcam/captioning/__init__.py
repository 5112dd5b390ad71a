"""Puts objects and their motion into words."""
