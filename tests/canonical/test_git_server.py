import json

import pytest
from git_server import call_tool

from support import write_tree


@pytest.fixture
def query_server(project):
    def get_text(tool, **arguments):
        result = call_tool(tool, {"directory": str(project), **arguments})
        return ("error: " if result["isError"] else "") + result["content"][0]["text"]

    return get_text


def commit_files(git, project, files, message="Start"):
    write_tree(project, files)
    git("add", ".")
    git("commit", "-m", message)


def test_server_continues_after_invalid_requests(crew):
    lines = [
        '{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}}',
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        "not json",
        '{"jsonrpc": "2.0", "id": 1, "method": "resources/list"}',
        '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "push"}}',
        '{"jsonrpc": "2.0", "id": 3, "method": "tools/list"}',
    ]
    initialization, *errors, listing = map(json.loads, crew.run_script("git_server.py", "\n".join(lines)).splitlines())
    assert (initialization["id"], initialization["result"]["protocolVersion"]) == (0, "2025-03-26")
    assert [(each["id"], each["error"]["code"]) for each in errors] == [(None, -32600), (1, -32601), (2, -32602)]
    assert [tool["name"] for tool in listing["result"]["tools"]] == ["changes", "history"]


def test_changes_lists_edits_and_new_files_without_secrets(query_server, git, project):
    commit_files(git, project, {"a.py": "old\n", ".env": "KEY=first\n"})
    assert query_server("changes") == "Nothing has changed."
    write_tree(project, {"a.py": "new\n", "né.py": "", ".env": "KEY=second\n"})
    text = query_server("changes")
    assert "-old\n+new\n" in text
    assert "  né.py\n" in text
    assert "not shown:\n  .env\n" in text
    assert "KEY" not in text + query_server("changes", path=".env")


def test_changes_works_before_first_commit(query_server, git, project):
    write_tree(project, {"a.py": "staged\n"})
    git("add", ".")
    assert "+staged" in query_server("changes")


def test_changes_and_history_accept_base_and_path(query_server, git, project):
    commit_files(git, project, {"a.py": "one\n"})
    git("switch", "-c", "topic")
    commit_files(git, project, {"b.py": "two\n"}, "Add b")
    assert "+two" in query_server("changes", base="main")
    assert "Add b" in query_server("history")
    assert "Add b" not in query_server("history", path="a.py")


def test_arguments_are_never_parsed_as_options(query_server, git, project):
    commit_files(git, project, {"a.py": ""})
    assert query_server("changes", base="--output=written").startswith("error: ")
    assert query_server("history", path="--output=written") == "No commit touches it."
    assert not (project / "written").exists()


def test_invalid_directory_is_reported(query_server, project):
    assert query_server("changes").startswith("error: git failed")
    assert "absolute path" in query_server("changes", directory=".")
