import pytest
from crew.secret_files import is_secret


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        ".ENV",
        "api/.env.production",
        "prod.env",
        ".env.json",
        ".env.sh",
        "tls/example.com.key",
        "tls/server.key",
        "id_ed25519",
        ".ssh/authorized_keys",
        ".aws/credentials",
        "docs/../.env",
    ],
)
def test_secret_file_is_detected(path, project):
    assert is_secret(str(project / path))


@pytest.mark.parametrize(
    "path",
    [
        ".env.example",
        ".env.local.sample",
        "example.env",
        "env.py",
        "id_rsa.pub",
        ".env/lib/site.py",
        "src/key.ts",
        ".env.d.ts",
        ".env.example.md",
        ".env.sample.production",
        "src/.env.test.mjs",
        ".ssh/README.md",
        "locales/de/credentials.json",
    ],
)
def test_ordinary_file_is_not_detected(path, project):
    assert not is_secret(str(project / path))


def test_symlink_to_secret_file_is_detected(project):
    (project / "settings").symlink_to(".env")
    assert is_secret(str(project / "settings"))


def test_hook_responds_only_to_violation(crew):
    response = crew.run_hook("guard_secrets.py", tool_input={"file_path": ".env", "content": "KEY=hunter2"})
    assert response["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "hunter2" not in str(response)
    assert crew.run_hook("guard_secrets.py", tool_input={"file_path": str(crew.project / "a.py")}) == {}
