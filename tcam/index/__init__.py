"""The tables of an index: their schemas, and reading, staging and publishing them. It runs no model."""
