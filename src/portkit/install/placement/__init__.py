"""Choose the paths, forms and names of a plugin's output, so that it coexists with the files that clients load.

`baseline.py` has the files that exist, `probes.py` asks the load model about a path, `contents.py` finds the targets
that can share a copy, `destinations.py` selects a path for each target, and `names.py` finds the names in use.
`planning.py` combines them, and renders the result.
"""
