"""Training and scoring the observers without physics."""
