#!/bin/sh
# Starts the bridge with the first Python that can run it. On failure, the registered command prints a fallback response.
for python in python3 python "py -3"; do
  command -v "${python% *}" >/dev/null 2>&1 && $python -I -S "${0%launch.sh}__main__.py" "$@" && exit 0
done
echo "portkit: the hook bridge did not start with python3, python or py -3" >&2
exit 1
