"""How well search, search by example and grounding answer on real cameras. docs/quality.md has the figures."""
