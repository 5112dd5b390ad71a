"""From tracks to masks and boxes."""
