"""Computes how likely each stored finding is to meet a query, from columns, tracks and vectors alone."""
