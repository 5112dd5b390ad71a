"""Text banks, movers and the choice of expressions."""
