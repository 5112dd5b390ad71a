"""Track and Caption Any Motion. The commands and the tables are the public interface; these modules are not."""
