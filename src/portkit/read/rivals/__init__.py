"""Reads the projects of other tools that generate clients' files. Each module defines `read_project`."""
