"""What one run has accessed and modified, and the dependencies of the next run that follow from it."""

import time
from collections import Counter
from itertools import compress
from os.path import basename, dirname

from portkit.cache.dependencies import (
    ABSENT,
    DIRECTORY_TYPE,
    FILE_TYPE,
    Dependencies,
    Listing,
    Query,
    QueryResult,
    Status,
    is_directory_status,
    is_unchanged,
    read_status,
    untraced_stat,
)

WHOLE_SECOND_RESOLUTION_NS = 2_000_000_000


class Trace:
    """`statuses` and `listings` have the state at the first access, and `written` that right after the last write.

    `modified_paths` are those that the run tried to modify in any other way. `input_paths` are those that it accessed
    to read a source, which skips `output_directory`, and `input_directories` those that it listed for that.
    """

    def __init__(self) -> None:
        self.start_time_ns = time.time_ns()
        self.statuses: dict[str, Status] = {}
        self.listings: dict[str, Listing] = {}
        self.queries: dict[Query, QueryResult] = {}
        self.written: dict[str, Status] = {}
        self.created_directories: set[str] = set()
        self.modified_paths: set[str] = set()
        self.input_paths: set[str] = set()
        self.input_directories: set[str] = set()
        self.output_directory = ""
        self.last_write_ctime_ns = 0

    def merge_child(self, child: Trace) -> bool:
        """Return False if the two processes saw a path in different states, other than a directory that one created."""
        self.written |= child.written
        self.last_write_ctime_ns = max(self.last_write_ctime_ns, child.last_write_ctime_ns)
        self.created_directories |= child.created_directories
        self.modified_paths |= child.modified_paths
        self.input_paths |= child.input_paths
        self.input_directories |= child.input_directories
        self.queries |= child.queries
        is_consistent = True
        for path, status in child.statuses.items():
            if self.statuses.setdefault(path, status) != status:
                is_consistent &= path in self.created_directories
                self.statuses[path] = ABSENT  # One process created it before the other's first access.
        for path, listing in child.listings.items():
            is_consistent &= self.listings.setdefault(path, listing) == listing
        return is_consistent

    def compute_dependencies(self, *, allows_changes: bool) -> Dependencies | None:
        """Return the state that the run has left, or None if its output may not hold for that state.

        The state is derived from the run's own changes, so it never matches one that another process made meanwhile.
        """
        unwritten = {path: read_status(path) for path in self.modified_paths.difference(self.written)}
        changed_paths = {path for path, status in unwritten.items() if status != self.statuses.get(path, ABSENT)}
        removed_paths = {path for path in changed_paths if unwritten[path] == ABSENT}
        new_directories = self.created_directories.difference(unwritten) | (changed_paths - removed_paths)
        if not all(is_directory_status(unwritten[path]) for path in changed_paths - removed_paths):
            return None  # The content of this file is unknown.
        added_paths = [*self.written, *new_directories]
        if (added_paths or removed_paths) and not allows_changes:
            return None
        parents = [path.rpartition("/")[0] for path in added_paths]
        if self._is_input_changed([*added_paths, *removed_paths], [*parents, *map(dirname, removed_paths)]):
            return None

        statuses = self.statuses | unwritten | self.written
        for path in new_directories.intersection(statuses):
            statuses[path] = read_status(path)
        listings = {
            path: listing
            for path, listing in self.listings.items()
            if statuses[path] != ABSENT and path not in new_directories
        }
        for path in compress(added_paths, map(listings.__contains__, parents)):
            listings[dirname(path)][basename(path)] = DIRECTORY_TYPE if path in new_directories else FILE_TYPE
        for path in (path for path, status in unwritten.items() if status == ABSENT):
            listings.get(dirname(path), {}).pop(basename(path), None)
        counts = Counter(parents)
        entry_counts = {path: counts.get(path, 0) for path in new_directories}

        absent_paths = {path for path, status in statuses.items() if status == ABSENT}
        for path in absent_paths:
            parent = path.rpartition("/")[0]
            if parent in absent_paths or parent in listings or parent in entry_counts:
                del statuses[path]  # The state of the parent implies it.
        # A file's ctime never returns to an earlier value. An absence or a listing can, so a change must be seen now.
        absences = dict.fromkeys(absent_paths.intersection(statuses), ABSENT)
        recent_listings = {path: listing for path, listing in listings.items() if self._may_have_changed(path)}
        is_current = is_unchanged((absences, recent_listings, {}, {}))
        return (statuses, listings, entry_counts, self.queries) if is_current else None

    def _is_input_changed(self, paths: list[str], parents: list[str]) -> bool:
        if self.output_directory in paths:
            index = paths.index(self.output_directory)
            del paths[index], parents[index]
        return not (self.input_paths.isdisjoint(paths) and self.input_directories.isdisjoint(parents))

    def _may_have_changed(self, directory: str) -> bool:
        try:
            return untraced_stat(directory).st_ctime_ns > self.start_time_ns - WHOLE_SECOND_RESOLUTION_NS
        except OSError:
            return True
