"""Files on any storage, and what people write in them."""
