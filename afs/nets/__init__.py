"""The paper's networks and losses, in plain torch."""
