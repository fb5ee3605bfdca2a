"""How observers are named in the cloth study's tables and figures."""

HUMAN, WOVEN, PUBLISHED = "human", "woven", "published_"
