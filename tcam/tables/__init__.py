"""Arrow schemas, and the index on any fsspec file system."""
