"""Identifies files that hold secrets, by name only."""

from __future__ import annotations

import os
import re

_SECRET = re.compile(
    r"""/(
        \.env([.*][^/]*)? | [^/]+\.env
      | [^/]+\.(pem|key|p12|pfx|jks|keystore) | id_(rsa|dsa|ecdsa|ed25519)(_[^/.]+)?
      | \.netrc | \.pgpass | \.pypirc | \.git-credentials | credentials\.json
      | \.aws/credentials | \.kube/config | \.docker/config\.json | \.ssh/[^/]+
    )$""",
    re.VERBOSE,
)
_NOT_SECRET = re.compile(
    r"""[/.](example|sample|template|dist|defaults|schema)(\.env)?$ | /\.env\.(example|sample|template)\.[^/]+$
      | \.(pub|mdx?|rst|[cm]?[jt]sx?|py|pyi|rb|go|rs)$
      | /(locales?|i18n|translations)/([^/]+/)?credentials\.json$""",
    re.VERBOSE,
)


def is_secret(path: str) -> bool:
    """A symlink is tested under both its path and its target's path."""
    names = (name.replace(os.sep, "/").lower() for name in (os.path.abspath(path), os.path.realpath(path)))
    return any(_SECRET.search(name) and not _NOT_SECRET.search(name) for name in names)
