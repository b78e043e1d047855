"""What the crew plugin's hooks and server share. Standard library only, Python 3.9 or later."""
