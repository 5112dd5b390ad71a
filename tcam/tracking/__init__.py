"""Makes objects from detections and point tracks. It uses no bank and no words."""
