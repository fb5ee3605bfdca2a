"""Those that watch rigid scenes."""
