"""What can be told of an English sentence from its words alone."""
