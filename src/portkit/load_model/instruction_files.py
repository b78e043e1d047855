"""The names of the instruction files that a client looks for, such as AGENTS.md."""

from functools import cache

from portkit.load_model.declarations import Category, Scope, Search, get_load_model


@cache
def list_instruction_names(client: str, *, is_nested: bool = False) -> tuple[str, ...]:
    """Return paths relative to the project's root or, with `is_nested`, file names in any directory below it."""
    sources = get_load_model(client).sections[Category.INSTRUCTIONS].sources
    names = (
        path
        for source in sources
        if source.scope is Scope.PROJECT and not (is_nested and source.search is Search.ROOT)
        for path in source.paths
        if "*" not in path and not (is_nested and "/" in path)
    )
    # A name such as CLAUDE.local.md or AGENTS.override.md is for one person's file.
    return tuple(dict.fromkeys(name for name in names if not name.endswith((".local.md", ".override.md"))))
