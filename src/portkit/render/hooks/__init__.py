"""Render hooks: the bridge's files and config, the events that it is registered for, and the client's hook entries."""
