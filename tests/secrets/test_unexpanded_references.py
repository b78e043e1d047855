"""A secret is never replaced by a reference that the client would pass on as literal text."""

import json

import pytest

from portkit import api
from support import write_tree

PASSWORD = "hunter2Winter"
HOOK_FILES = {
    "hooks.yaml": lambda hooks: json.dumps(hooks),
    "agents/a.md": lambda hooks: f"---\ndescription: A\nhooks: {json.dumps(hooks)}\n---\nText.\n",
}


def load_http_hook(directory, path, url):
    hooks = {"PreToolUse": [{"hooks": [{"type": "http", "url": url}]}]}
    return api.load(write_tree(directory, {"plugin.yaml": "name: demo", path: HOOK_FILES[path](hooks)}))


@pytest.mark.parametrize("path", HOOK_FILES)
@pytest.mark.parametrize("url", ["https://h/?a=1&token=%s", "https://h?api_key=%s#a", "https://ci:%s@h/guard"])
def test_secret_in_http_hook_url_is_error(tmp_path, path, url):
    _, report = load_http_hook(tmp_path, path, url % PASSWORD)
    assert [finding.rule.id for finding in report.findings] == ["exposed-secret"]


def test_http_hook_url_without_secret_is_valid(tmp_path):
    _, report = load_http_hook(tmp_path, "hooks.yaml", "https://ci@h:8080/a?sort_key=name&token=YOUR_TOKEN&b=c@d")
    assert not report.failed()


@pytest.mark.parametrize("path", ["plugin.yaml", "settings.json"])
def test_secret_in_env_setting_is_removed_so_variable_is_inherited(tmp_path, path):
    settings = {"env": {"API_KEY": PASSWORD, "DATABASE_URL": f"postgres://app:{PASSWORD}@db", "MODE": "strict"}}
    data = {"name": "demo", "settings": {"claude": settings}} if path == "plugin.yaml" else settings
    source, report = api.load(write_tree(tmp_path, {"plugin.yaml": "name: demo", path: json.dumps(data)}))
    (plugin,) = source.plugins
    actual = plugin.fields["settings"]["claude"] if path == "plugin.yaml" else json.loads(plugin.files[path].data)
    assert actual == {"env": {"MODE": "strict"}}
    assert [finding.rule.id for finding in report.findings].count("literal-secret") == 2
