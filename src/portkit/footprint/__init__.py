"""Works out which of a plugin's files its components need. It is pure, and reads no content that stays on disk.

`references`, `scripts` and `slicing` extract paths from one text, `tree` resolves them, `conventions` classifies files
by name, `index` caches the scans, and `closure` follows the references transitively. Each errs towards keeping a file,
since a missing script is worse than a large bundle.
"""
