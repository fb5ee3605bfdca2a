"""From one recording and its scene to a take."""
