"""Where an endpoint is and how to be let in, kept apart from what may be stored or shown."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from bohm.endpoints.settings import EndpointSettings
from bohm.errors import BohmError
from bohm.identity import digest

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CREDENTIAL = re.compile(r"key|(?<![a-z])token(?!s|i)|auth|secret|sig|pass|cookie|cred|^code$", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# A shorter key is a placeholder such as "EMPTY", which an answer may well contain.
SHORTEST_SECRET = 8


class Secrets:
    """Strings that never reach a file or a screen, in any spelling that a server might echo."""

    def __init__(self, values: Iterable[str]) -> None:
        self.values = {value for value in values if value}
        spellings = {
            spelling
            for value in self.values
            for spelling in (value, quote(value, safe=""), json.dumps(value)[1:-1], value.replace("/", r"\/"))
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for secret in self._spellings:
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text

    def scrub_message(self, text: str) -> str:
        """No verdict hangs on a message, so short secrets go too."""
        text = self.scrub(text)
        for secret in self._spellings:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[hidden]", text)
        return text


def credentials_in(table: Mapping[str, object]) -> list[str]:
    """The values whose names say that they are credentials, at any depth."""
    found = [value for name, value in table.items() if isinstance(value, str) and _CREDENTIAL.search(name)]
    return found + [deep for value in table.values() if isinstance(value, Mapping) for deep in credentials_in(value)]


class Address:
    """An endpoint's settings with the environment filled in. `missing` says what must be set before a call."""

    def __init__(self, name: str, settings: EndpointSettings) -> None:
        self._field = f"endpoints.{name}"
        self.missing: list[str] = []
        url = self._expand(settings.base_url, "base_url")
        if self.missing:
            raise BohmError(self.missing[0])
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        except ValueError:
            valid = False
        if not valid:
            raise BohmError(f"{self._field}.base_url: write a web address, such as http://127.0.0.1:11434/v1.")

        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.url = self.origin + parts.path.rstrip("/").removesuffix("/chat/completions")
        self.query = dict(parse_qsl(parts.query)) | {k: self._expand(v, "query") for k, v in settings.query.items()}
        self.headers = {k.title(): self._expand(v, "headers") for k, v in settings.headers.items()}
        login = [unquote(parts.username or ""), unquote(parts.password or "")]
        if settings.api_key_env:
            self.headers["Authorization"] = f"Bearer {self._variable(settings.api_key_env, 'api_key_env')}".strip()
        elif any(login):
            self.headers["Authorization"] = "Basic " + b64encode(":".join(login).encode()).decode()
        for header, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(header) and value.isascii() and value.isprintable()):
                raise BohmError(
                    f"{self._field}: a key or header holds a line break or a non-ASCII character. Retype it."
                )

        given = self.headers | self.query
        from_environment = {k.lower() for k, v in (settings.headers | settings.query).items() if _VARIABLE.search(v)}
        private = {k for k in given if _CREDENTIAL.search(k) or k.lower() in from_environment}
        public = {k: v for k, v in given.items() if k not in private and k not in ("Connection", "User-Agent")}
        # A key can also sit under an innocent name, or in the path. There, a digit gives it away.
        unnamed = [*public.values(), *re.sub(r"/deployments/[^/]+", "", parts.path).split("/")]
        self.secrets = Secrets(
            [re.sub(r"^(Bearer|Basic)\s*", "", given[k]) for k in private]
            + [login[1] or login[0]]
            + [value for value in unnamed if len(value) >= SHORTEST_SECRET and re.search(r"\d", value)]
        )
        # Replies are reused only from the same server, which a new key does not change.
        self.identity = digest(settings.same_as.rstrip("/") if settings.same_as else self.url, public)

    def _expand(self, text: str, setting: str) -> str:
        return _VARIABLE.sub(lambda match: self._variable(match[1], setting), text).strip()

    def _variable(self, name: str, setting: str) -> str:
        if value := os.environ.get(name, "").strip():
            return value
        if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Z]+", name):
            problem = f"the environment variable {name} is not set. Set it with: export {name}=…"
        else:  # probably the key itself
            problem = "no environment variable has that name. Write the variable's name here, never the key."
        self.missing.append(f"{self._field}.{setting}: {problem}")
        return ""
