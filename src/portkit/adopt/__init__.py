"""Moves a project's files for every client into `canonical/`. Start reading at `plan.py`."""
