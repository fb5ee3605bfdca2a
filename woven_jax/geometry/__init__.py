"""What both physics and sensors need: cameras and solids."""
