"""The source of detected objects."""
