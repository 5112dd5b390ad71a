"""Every network, and the point trackers. Each kind stands behind a protocol."""
