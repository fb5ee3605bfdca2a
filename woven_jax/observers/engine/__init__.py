"""The intuitive physics engine (Wang et al. 2024)."""
