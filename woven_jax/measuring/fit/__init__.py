"""From the takes to the posterior."""
