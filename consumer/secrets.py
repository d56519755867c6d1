"""Which settings are secrets, and how they are kept out of all that is shown."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

HIDDEN = "[hidden]"
SECRET_NAME = re.compile(
    r"password|passphrase|secret|token$|key\.pem|jaas|oauthbearer\.config|user\.info"
)
PASSWORD_IN_URL = re.compile(r"://[^/:@]*:([^/]+)@")


def secrets_in(properties: Mapping[str, object]) -> list[str]:
    """The values among a Kafka or Schema Registry client's properties that must never be shown."""
    found = []
    for name, value in properties.items():
        if SECRET_NAME.search(name):
            found.append(str(value))
        if name.endswith("user.info"):  # user:password
            found.append(str(value).partition(":")[2])
        for password in PASSWORD_IN_URL.findall(str(value)):
            found += [password, unquote(password)]
    return [secret for secret in dict.fromkeys(found) if secret]


def redact(text: str, secrets: Iterable[str]) -> str:
    """Hide each secret, also where `repr` or JSON has escaped it."""
    spellings = {
        spelling
        for secret in secrets
        if secret
        for spelling in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1])
    }
    # Longest first, or a secret that starts with another would show its end.
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, HIDDEN)
    return text
