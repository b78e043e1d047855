"""From a commit to what users install: versions, archives, notes and the checks that precede them."""
