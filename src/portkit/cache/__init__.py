"""The user's cache. It affects only the time that a command takes. Every run imports it, so it imports little."""
