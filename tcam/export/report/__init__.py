"""A static site about an index. It opens from disk, where a page may load scripts but fetch nothing."""
