"""What `adopt` reports."""

from portkit.findings import DiagnosticRule, Severity

NOTHING_TO_ADOPT = DiagnosticRule(
    "nothing-to-adopt",
    Severity.ERROR,
    "The project has no instruction file, rule, skill, agent, command, hook or server to move. Files that "
    "git ignores, and personal files, are never moved.",
)
NOT_ADOPTED = DiagnosticRule(
    "not-adopted",
    Severity.WARNING,
    "A file or config entry stays where it is, and its clients load it as before, because moving it would lose or "
    "publish something. Remove the cause and run `portkit adopt` again, or keep maintaining it by hand.",
)
TEXT_DIFFERS = DiagnosticRule(
    "text-differs",
    Severity.WARNING,
    "The clients' copies of a text have drifted apart. canonical/ has every version, each for the clients that had it: "
    "as a rule with `targets`, or as a branch of a template. Edit them into one.",
)
ORIGINAL_COPIED = DiagnosticRule(
    "original-copied",
    Severity.NOTE,
    "canonical/ has a copy of a file that stays in the project, because people or another program read it. A later "
    "edit to one does not reach the other.",
)
REFERENCE_MOVED = DiagnosticRule(
    "reference-moved",
    Severity.WARNING,
    "An adopted text or command names a file that `adopt` moves, and that no target generates at its old path.",
)
CLIENT_NOT_TARGETED = DiagnosticRule(
    "client-not-targeted",
    Severity.NOTE,
    "A client that is not a target also loads a file that `adopt` moves. If somebody uses that client in this project, "
    "add it to `targets` in portkit.yaml and run `portkit sync`.",
)
DEPENDENCY_LISTED = DiagnosticRule(
    "dependency-listed",
    Severity.NOTE,
    "Another tool's manifest or lock file names a remote source, which portkit.yaml now lists. `portkit adopt` fetches "
    "it, after your consent, and replaces that tool's copies.",
)
DEPENDENCY_SKIPPED = DiagnosticRule(
    "dependency-skipped",
    Severity.WARNING,
    "Another tool's manifest names a source that portkit.yaml cannot list: a local path, a registry's package or a "
    "single file, or one whose name another plugin has.",
)
