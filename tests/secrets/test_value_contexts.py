"""A random value is a secret in each of the ways that scripts and documents pass one."""

from random import Random

import pytest

from portkit.content import File
from portkit.secrets import find_secrets, is_credential_file, is_credential_file_name, mask_secrets
from secret_samples import BASE62

VALUE = "".join(Random(1).choices(BASE62, k=43))


@pytest.mark.parametrize(
    "template",
    [
        "notify --api-key %s",
        'login --token "%s"',
        "curl -u ci:%s https://h",
        'run(["login", "--token", "%s"])',
        "API_KEY: `%s`",
        'apiKey := "%s"',
        'API_KEY: str = "%s"',
        'API_KEY         = "%s"',
        "'api_key' => '%s'",
        "A_VERY_LONG_SERVICE_NAME_API_KEY=%s",
        'os.environ.get("API_KEY", "%s")',
        'process.env.API_KEY || "%s"',
        'headers.set("Authorization", "Bearer %s")',
        "ENV API_KEY %s",
        "AccountName=a;AccountKey=%s==;",
        "git clone https://%s@h/a",
        "postgres://app.ref:%s@h",
        "https://api.telegram.org/bot7391846205:%s/sendMessage",
        f"SG.{VALUE[:-23:-1]}.%s",
    ],
)
def test_value_is_masked(template):
    assert VALUE not in mask_secrets(template % VALUE)


@pytest.mark.parametrize(
    "template",
    [
        "git checkout --detach %s",
        "the token parser changed in %s",
        'get("cache_key", "%s")',
        "--key-id %s",
        "tokens, %s",
        "https://%s@o1.ingest.sentry.io/1",
        "https://h/keys/%s",
    ],
)
def test_identifier_is_not_secret(template):
    assert find_secrets(template % VALUE) == []


def test_tool_state_is_credential_file():
    assert all(map(is_credential_file_name, [".kube", ".dev.vars", ".zsh_history", "terraform.tfstate"]))
    assert is_credential_file("prod.tfvars", File(b'db_password = "hunter2Winter"'))
    assert not is_credential_file("prod.tfvars", File(b'region = "eu-west-1"'))
