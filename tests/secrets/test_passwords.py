import pytest

from portkit import api
from portkit.secrets import find_secrets
from support import write_tree

PASSWORD = "k9Xv" + "2mQp7Lw"


@pytest.mark.parametrize(
    "template",
    [
        "postgres://admin:{}@db.corp.internal/prod",
        "redis://:{}@cache.corp.internal",
        "DB_PASSWORD={}",
        "PGPASSWORD={} psql",
        '{{"password": "{}"}}',
        "passwd: '{}'",
    ],
)
def test_short_password_is_found(template):
    assert [secret.value for secret in find_secrets(template.format(PASSWORD))] == [PASSWORD]


@pytest.mark.parametrize(
    "text",
    [
        "password=password123",
        'password: "MyS3cur3P4ss"',
        "password = sha256sum2hex(value)",
        "password: settings.db2user3x",
        "postgres://user:${DB1PASS2X}@db.corp.internal",
        f"postgres://user:{PASSWORD}@db.example.com",
        f"postgres://user:{PASSWORD}@localhost/dev",
    ],
)
def test_example_or_expression_is_no_password(text):
    assert find_secrets(text) == []


def test_password_in_body_stops_build(tmp_path):
    files = {"plugin.yaml": "name: demo\n", "rules/database.md": f"Use mysql://app:{PASSWORD}@db.corp.internal.\n"}
    build = api.build(write_tree(tmp_path / "source", files), targets=["claude"], out=tmp_path / "output")
    assert not build.written
    assert [finding.rule.id for finding in build.report.findings] == ["exposed-secret"]
