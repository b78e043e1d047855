"""`portkit audit`: what a plugin runs and may do, and the hidden text and remote code in it."""
