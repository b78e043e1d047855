"""The body of `portkit.exe` under Wine."""

import sys

from portkit.__main__ import main

del sys.argv[0]  # The launcher comes next.
main()
