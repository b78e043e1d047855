"""Classifies a file by its name."""

import re

from portkit.content import File, has_executable_header
from portkit.model.paths import PACKAGE_JSON

JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
DOCUMENT_SUFFIXES = (".md", ".mdc", ".mdx", ".txt", ".rst", ".html")
SCRIPT_SUFFIXES = (
    *JAVASCRIPT_SUFFIXES,
    *(".sh", ".bash", ".zsh", ".ksh", ".fish", ".ps1", ".psm1", ".cmd", ".bat", ".py", ".rb", ".pl", ".php", ".lua"),
    *(".exe", ".jar", ".dll", ".pyz", ".wasm"),
)
WINDOWS_SUFFIXES = (".cmd", ".bat", ".ps1", ".exe")
"""On Windows, a script's sibling with one of these suffixes runs in its place."""

MODULE_MANIFESTS = frozendict({".go": "go.mod", ".rs": "Cargo.toml", ".java": "pom.xml", ".swift": "Package.swift"})
"""By a source file's suffix, the file that marks the directory which its compiler may read from."""

CLIENT_LOADED_PATH = re.compile(
    r"(?:bin|extensions|monitors|output-styles|policies|themes|workflows)/|(?:settings|\.lsp|\.app)\.json$"
)
"""What a client loads by convention from a plugin's root, apart from the components."""

CONFIG_PATH = re.compile(r"[^/]+\.(?:jsonc?|toml|ya?ml)")
"""A client may load such a file too. Most configure a development tool, so their references are not followed."""

TYPESCRIPT_CONFIGS = ("tsconfig.json", "jsconfig.json")

# What an interpreter or its package manager reads from a script's directory and from each directory above it.
_NODE_FILES = (
    *(PACKAGE_JSON, "node_modules", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    *TYPESCRIPT_CONFIGS,
    *("deno.json", "deno.jsonc", "deno.lock", "bunfig.toml", "pnpm-workspace.yaml"),
)
_PYTHON_FILES = (
    "__init__.py",
    "pyproject.toml",
    "requirements.txt",
    "uv.lock",
    "uv.toml",
    "poetry.lock",
    ".python-version",
)
_RUBY_FILES = ("Gemfile", "Gemfile.lock")

LICENSE_NAME = re.compile(r"(?i)(?:(?:un)?licen[cs]es?|copying|notice|third[-_]party[-_]\w+)(?:[-._].*)?")
INSTRUCTIONS_PATH = re.compile(r"(?:.*/)?(?:AGENTS|CLAUDE|GEMINI)\.md|(?i:agents|claude|gemini)\.md")
TEMPLATE_PATH = re.compile(r"(?i)(?:.*/)?(?:templates?|scaffolds?|starters?|boilerplates?|node_modules)/")

DEVELOPMENT_PATH = re.compile(
    r"""(?ix) (?:tests?|e2e|site|website|\.(?:agents|changeset|circleci|devcontainer|git(?:hub|lab)|husky|vscode))/
    | \.(?:\w+-plugin|claude|cline|codex|cursor|factory|gemini|kiro|opencode|pi|qwen|windsurf)/
    | (?:mkdocs\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml|\.pre-commit-config\.yaml|(?:jest|vitest)\.config\.\w+)$
    | (?:.*/)?(?:__tests__/|[^/]+\.(?:test|spec)\.[cm]?[jt]sx?$)"""
)
"""Matches the start of the path of a test, a CI file, a site's source or a file in another client's directory."""

PROJECT_PATH = re.compile(
    r"""(?ix)
    (?:agents|assets|bin|commands|config|dist|docs.*|examples|hooks|lib|plugins|rules|scripts|skills|src|tools)/$
    | (?:(?:architecture|changelog|contributing|readme|security)\.md|(?:package|tsconfig)(?:-lock)?\.json|makefile)$
    | (?:pyproject\.toml|requirements\.txt|[\w-]+[.-]lock(?:\.yaml)?|\.[^/]+|docs/(?:readme|index)\.md)$"""
)
"""Matches a path that most repositories have. Without a base directory, it means the user's project."""


def is_script(path: str, file: File) -> bool:
    content = file.content if isinstance(file.content, bytes) else b""
    has_suffix = "." in path.rpartition("/")[2]
    if has_executable_header(content) or path.endswith(SCRIPT_SUFFIXES) or (file.executable and not has_suffix):
        return True
    return not path.endswith(DOCUMENT_SUFFIXES) and b"$(dirname " in content  # A sourced file may have any name.


def list_runtime_filenames(path: str, text: str) -> tuple[str, ...]:
    """Return the names of the files that affect how the script at `path` runs, although it does not name them."""
    shebang = text[:200].partition("\n")[0] if text.startswith("#!") else ""
    if path.endswith(JAVASCRIPT_SUFFIXES) or re.search(r"node|tsx|deno|bun", shebang):
        return _NODE_FILES
    if path.endswith(".py") or re.search(r"python|\buv\b", shebang):
        return _PYTHON_FILES
    return _RUBY_FILES if path.endswith(".rb") or "ruby" in shebang else ()
