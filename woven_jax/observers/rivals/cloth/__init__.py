"""Those that watch cloth."""
