import json

import pytest

from support import portkit, read_tree, write_tree

TOKEN = "ghp_" + "a1B2" * 9
PASSWORD = "s3cr3tV4lue9"
RANDOM = "q7Zr0a9f8e7d6c5b4a3f2e1d"


def read_server(read, settings):
    files = {"plugin.yaml": "name: sample", ".mcp.json": json.dumps({"db": {"command": "x"} | settings})}
    reading = read(files)
    return {key: reading.plugin.servers[0].fields[key] for key in settings}, reading.findings


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ({"env": {"ANY": TOKEN, "API_KEY": PASSWORD}}, {"env": {"ANY": "${ANY}", "API_KEY": "${API_KEY}"}}),
        ({"env": {"A": f"${{GH_TOKEN:-{PASSWORD}}}"}}, {"env": {"A": "${GH_TOKEN}"}}),
        ({"headers": {"Authorization": f"Bearer {PASSWORD}"}}, {"headers": {"Authorization": "Bearer ${DB_TOKEN}"}}),
        ({"headers": {"X-Api-Key": PASSWORD}}, {"headers": {"X-Api-Key": "${DB_X_API_KEY}"}}),
        (
            {"args": ["--api-key", PASSWORD, f"--token={TOKEN}"]},
            {"args": ["--api-key", "${DB_API_KEY}", "--token=${DB_TOKEN}"]},
        ),
        ({"args": [f"postgres://u:{PASSWORD}@h/d"]}, {"args": ["postgres://u:${DB_PASSWORD}@h/d"]}),
        ({"url": f"https://h/mcp?a=1&apiKey={PASSWORD}"}, {"url": "https://h/mcp?a=1&apiKey=${DB_APIKEY}"}),
        ({"args": [TOKEN, TOKEN + "b"]}, {"args": ["${DB_TOKEN}", "${DB_TOKEN_2}"]}),
        ({"args": ["--header", f"X-Api-Key:{PASSWORD}"]}, {"args": ["--header", "X-Api-Key:${DB_X_API_KEY}"]}),
        ({"args": [f'{{"a": "b", "apiKey":"{PASSWORD}"}}']}, {"args": ['{"a": "b", "apiKey":"${DB_APIKEY}"}']}),
        ({"env": {"API_KEYS": PASSWORD}}, {"env": {"API_KEYS": "${API_KEYS}"}}),
        ({"env": {"GH_TOKEN_RO": PASSWORD * 2}}, {"env": {"GH_TOKEN_RO": "${GH_TOKEN_RO}"}}),
        ({"args": ["-c", f"srv --api-key {PASSWORD} -v"]}, {"args": ["-c", "srv --api-key ${DB_API_KEY} -v"]}),
        ({"url": f"https://{RANDOM}@h/mcp"}, {"url": "https://${DB_TOKEN}@h/mcp"}),
        (
            {"headers": {"Cookie": f"session={RANDOM}; u=${{U}}"}},
            {"headers": {"Cookie": "session=${DB_SESSION}; u=${U}"}},
        ),
        ({"auth": {"CLIENT_SECRET": PASSWORD}}, {"auth": {"CLIENT_SECRET": "${DB_CLIENT_SECRET}"}}),
    ],
)
def test_literal_secret_becomes_reference(read, literal, expected):
    settings, findings = read_server(read, literal)
    assert settings == expected
    assert {finding.rule.id for finding in findings} == {"literal-secret"}
    assert TOKEN not in str(findings) and PASSWORD not in str(findings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, RANDOM) for name in ("GITHUB_TOKEN_WORK", "API_KEY_PRIMARY", "SECRET_KEY_BASE", "OPENAI_API_KEY2")),
        *((name, RANDOM) for name in ("VAULT_SECRET_ID", "MAX_BOT_TOKEN", "STRIPE_KEY")),
        ("CLIENT_SECRET_VALUE", "3f2e1d0a-9f8e-4d6c-8b4a-3f2e1d0a9f8e"),
        ("AWS_SECRET_ACCESS_KEY", f"/{RANDOM}/{PASSWORD}"),
        ("API_TOKEN", f"-{RANDOM}"),
        *((name, "hunter2!") for name in ("MAX_DB_PASSWORD", "PassPhrase", "PUBLIC_API_SECRET")),
        ("NEO4J_AUTH", "neo4j/password123"),
        ("BASIC_AUTH", "admin-secret1"),
        ("DB_PASSWORD", "%hunter"),
        ("DB_PASSWORD_PROD", "sesame"),
        ("PGPASSWORD", 90817263),
        ("SMTP_PASS", "abcd efgh ijkl mnop"),
    ],
)
def test_secret_is_detected_by_name_and_value(read, name, value):
    assert read_server(read, {"env": {name: value}})[0] == {"env": {name: f"${{{name}}}"}}


@pytest.mark.parametrize(
    "literal",
    [
        {"args": ["--auth", "azure-cli", "--auth", "service_account", "--ask-password", "server.js"]},
        {"args": ["-c", "srv --password --verbose --token $TOKEN"]},
        {"env": {"USE_PASSWORD": "1", "REQUIRE_PASSWORD": "no", "MAX_TOKEN": "10000000", "A_TOKEN": "%TOKEN%"}},
        {"env": {"GOOGLE_APPLICATION_CREDENTIALS": "config/sa.prod.json", "SSH_PRIVATE_KEY": "keys/id_ed25519"}},
        {"env": {"AUTH_CLIENT_ID": RANDOM, "PUBLIC_KEY": RANDOM, "KEY_STORE": f"~/{RANDOM}", "AUTHOR": RANDOM}},
        {"args": ["--password", "-u", "-c", '(srv --token $MY_TOKEN) --password "$@" --api-key $KEY>log']},
        {"env": {"SORT_KEY": "lastModifiedDateTime", "AUTH_MODE": "OAuth2ClientCredentials", "AUTH_TENANT": RANDOM}},
        {"env": {"KEY_VAULT": "kv-prod-eus2-app01x", "CREDENTIALS": "/run/secrets/gcpServiceAccountV2"}},
        {"args": ["postgres://appReadOnlyUser01@db/x"]},
        {"url": "ssh://git@h/mcp", "description": "Uses Basic Authentication. Needs password: see below."},
    ],
)
def test_setting_about_secret_is_unchanged(read, literal):
    settings, findings = read_server(read, literal)
    assert settings == literal
    assert "literal-secret" not in {finding.rule.id for finding in findings}


def test_ordinary_settings_are_unchanged(read):
    env = {"MAX_TOKENS": "100000000", "TOKEN_URL": "https://h/token", "API_KEY": "${KEY}", "A_TOKEN": "<your token>"}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/key.json", "AUTH": "oauth2", "SORT_KEY": "created_at"}
    env |= {"TOKEN_MINT": PASSWORD * 2, "PASSWORD_ALGO": "PBKDF2WithHmacSHA256", "ACCESS_KEYS": "read,write,list"}
    env |= {"ACCESS_KEY_ID": PASSWORD * 2, "IMAGE": "acme/my-auth:1.2.3-alpine", "JSON": '{"token": "${T}", "a": "b"}'}
    literal = {
        "env": env,
        "args": ["--no-auth", "server.js", "--token", "--verbose", "task-runner-for-many-projects-2"],
    }
    literal["headers"] = {"Authorization": "Bearer ${TOKEN}"}
    assert read_server(read, literal) == (literal, [])


def test_agent_servers_are_redacted(read):
    reading = read(
        {"plugin.yaml": "name: sample", "agents/a.md": f"---\nmcpServers:\n  s: {{env: {{T: {TOKEN}}}}}\n---\n"}
    )
    assert TOKEN not in repr(reading.plugin)


@pytest.mark.parametrize(
    "files",
    [
        {
            "gemini-extension.json": "{}",
            "agents/a.md": f"---\nmcp_servers: {{s: {{env: {{API_KEY: {PASSWORD}}}}}}}\n---\n",
        },
        {"gemini-extension.json": "{}", "agents/a.md": f"---\nkind: remote\nauth: {{token: {PASSWORD}}}\n---\n"},
        {"plugin.json": "{}", "agents/a.md": f"---\nmcp-servers: {{s: {{env: {{API_KEY: {PASSWORD}}}}}}}\n---\n"},
        {".codex-plugin/plugin.json": "{}", "agents/a.toml": f'[mcp_servers.s]\nenv = {{API_KEY = "{PASSWORD}"}}\n'},
        {
            "plugin.yaml": "name: sample",
            "agents/a.md": f"---\nmcpServers: {{tools: {{args: [--token, {PASSWORD}]}}}}\n---\n",
        },
        {".claude-plugin/plugin.json": json.dumps({"lspServers": {"s": {"env": {"API_KEY": PASSWORD}}}})},
        {"plugin.yaml": f"name: sample\nsettings: {{claude: {{env: {{API_KEY: {PASSWORD}}}}}}}\n"},
        {
            "plugin.yaml": "name: sample",
            "agents/a.md": f"---\nhooks: {{Stop: [{{hooks: [{{command: n {TOKEN}}}]}}]}}\n---\n",
        },
    ],
)
def test_frontmatter_and_manifest_settings_are_redacted_in_every_layout(read, files):
    reading = read(files)
    assert "literal-secret" in reading.rules
    assert PASSWORD not in repr(reading.plugin) and TOKEN not in repr(reading.plugin)


def test_permission_patterns_are_unchanged(read):
    settings = {"permissions": {"deny": ["Bash(mysql --password=*)", "Bash(curl *token=*secret*)"]}}
    manifest = {"name": "sample", "settings": {"claude": settings}, "overrides": {"claude": {"overrides": "x"}}}
    reading = read({"plugin.yaml": json.dumps(manifest), "settings.json": json.dumps(settings)})
    assert (reading.plugin.fields.data, reading.rules) == (manifest, [])


def test_manifest_description_is_unchanged(read):
    description = "Uses Basic authentication, or token: something-else"
    manifest = {
        "name": "sample",
        "interface": {"longDescription": description},
        "settings": [{"description": description}],
    }
    reading = read({"gemini-extension.json": json.dumps(manifest)})
    assert "literal-secret" not in reading.rules
    assert repr(reading.plugin).count(description) == 2


def test_hook_token_is_redacted_but_search_pattern_is_not(read):
    handlers = [
        {"command": f"grep -q password={PASSWORD} || notify {TOKEN}"},
        {"type": "http", "url": "https://h", "headers": {"Authorization": f"Bearer {PASSWORD}"}},
    ]
    first, second = read(
        {"plugin.yaml": "name: sample", "hooks.yaml": json.dumps({"Stop": [{"hooks": handlers}]})}
    ).plugin.hooks
    assert first.fields["command"] == f'grep -q password={PASSWORD} || notify "${{STOP_TOKEN}}"'
    assert (second.fields["headers"], second.fields["allowedEnvVars"]) == (
        {"Authorization": "Bearer ${STOP_TOKEN}"},
        ["STOP_TOKEN"],
    )


def test_frontmatter_hook_is_redacted(read):
    call = {"type": "http", "url": "https://h", "headers": {"Authorization": f"Bearer {PASSWORD}"}}
    guard = {"type": "command", "command": f"grep -q password={PASSWORD}"}
    header = json.dumps({"Stop": [{"hooks": [call, guard]}]})
    (agent,) = read({"plugin.yaml": "name: sample", "agents/a.md": f"---\nhooks: {header}\n---\n"}).plugin.components
    call |= {"headers": {"Authorization": "Bearer ${MCP_TOKEN}"}}
    assert agent.fields["hooks"]["Stop"][0]["hooks"] == [call | {"allowedEnvVars": ["MCP_TOKEN"]}, guard]


def test_secret_in_invalid_frontmatter_is_not_printed_or_written(tmp_path):
    agent = f"---\ndescription: Digs.\nmcpServers: {{x: {{command: y, env: {{API_TOKEN: {PASSWORD}}}}}\n---\nDig.\n"
    write_tree(tmp_path / "sample", {".claude-plugin/plugin.json": '{"name": "sample"}', "agents/a.md": agent})
    printed = portkit("validate", "sample", cwd=tmp_path).output + portkit("build", "sample", cwd=tmp_path).output
    built = read_tree(tmp_path / "dist")
    assert "claude/plugins/sample/agents/a.md" in built
    assert PASSWORD not in printed + str(built)


@pytest.mark.parametrize("newline", ["\n", "\\n"], ids=["lines", "escaped"])
def test_private_key_is_redacted_but_search_for_header_is_not(read, newline):
    begin, end = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    key = newline.join([begin, RANDOM * 3, f"{RANDOM}YoUr/+==", end])
    search = ["-c", f"sed '/{begin}/,/{end}/d'"]
    settings, _ = read_server(read, {"env": {"APP_PEM": key, "ACCOUNT": f'{{"private_key": "{key}"}}'}, "args": search})
    assert settings == {"env": {"APP_PEM": "${APP_PEM}", "ACCOUNT": '{"private_key": "${DB_TOKEN}"}'}, "args": search}
