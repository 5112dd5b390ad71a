"""The tables of an index: their schemas, reading, staging and publishing. It knows rows, and no perception."""
