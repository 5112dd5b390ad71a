"""What an object does, and when: from its crops, and from the point tracks on its body."""
