"""The paper's own path: its network, flat banks of sentences, and discovery."""
