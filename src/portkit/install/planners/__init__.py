"""One planner for each kind of installed resource: whole files, scaffold files, config entries and Markdown blocks.

Each planner handles all plugins of a run together, reads the staged filesystem, and returns writes and ownership
without applying them. `filesystem.planner.select_action` decides what may be replaced or removed.
"""
