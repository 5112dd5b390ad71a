"""What all captioners share."""

MAX_NEW_TOKENS = 40  # a sentence has about twenty. Small models go on with padding
