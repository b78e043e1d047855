"""Render a plugin into one client's files, config entries and findings, as its adapter describes.

Every renderer takes a frozen `RenderContext` and yields artifacts. None uses the filesystem, the clock or the
environment. `pipeline.py` calls them in order, and `collector.py` is the only place that accumulates their results.
"""
