"""Generates secrets at run time, so that the repository contains none."""

from string import ascii_letters, ascii_uppercase, digits

BASE62 = ascii_letters + digits
URL_SAFE = BASE62 + "_-"
HEX = "0123456789abcdef"

# Each format is literal text and (alphabet, length) pairs.
TOKEN_FORMATS = {
    "github": ("ghp_", (BASE62, 36)),
    "github_fine_grained": ("github_pat_", (BASE62, 22), "_", (BASE62, 59)),
    "gitlab": ("glpat-", (URL_SAFE, 20)),
    "anthropic": ("sk-ant-api03-", (URL_SAFE, 95)),
    "openai": ("sk-", (BASE62, 48)),
    "stripe": ("sk_live_", (BASE62, 24)),
    "slack": ("xoxb-", (digits, 12), "-", (digits, 13), "-", (BASE62, 24)),
    "aws": ("AKIA", (ascii_uppercase + "234567", 16)),
    "google": ("AIza", (URL_SAFE, 35)),
    "hugging_face": ("hf_", (ascii_letters, 34)),
    "jwt": ("eyJ", (URL_SAFE, 33), ".eyJ", (URL_SAFE, 80), ".", (URL_SAFE, 43)),
    "slack_webhook": ("https://hooks.slack.com/services/T0A1B2C3/B4D5E6F7/", (BASE62, 24)),
}
FORMATS = TOKEN_FORMATS | {
    "assignment": ("API_KEY=", (HEX, 40)),
    "header": ("Authorization: Bearer ", (BASE62, 64)),
    "url_password": ("postgres://app:", (HEX, 32), "@db/app"),
    "private_key": (
        *("-----BEGIN RSA ", "PRIVATE KEY-----\n"),
        *((BASE62 + "+/", 64), "\n") * 3,
        "-----END RSA PRIVATE KEY-----",
    ),
}


def generate_secret(random, kind):
    """Return the text of a secret, and the last random portion of it, which no output may contain."""
    text = random_portion = ""
    for item in FORMATS[kind]:
        if not isinstance(item, str):
            item = random_portion = "".join(random.choices(item[0], k=item[1]))
        text += item
    return text, random_portion
