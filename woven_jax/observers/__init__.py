"""Models that watch a world and answer a question."""
