"""File formats: text to data and back. Nothing here knows about plugins or clients."""
