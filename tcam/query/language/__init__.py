"""Reads a question into a typed query, for search and for grounding.

text ─ words ─ grammar ─▶ phrases ─ nouns, verbs ─▶ conditions ─ composition ─▶ query
"""
