"""Where an endpoint is and how to be let in, kept apart from what may be stored or shown."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from bohm.endpoints.secrets import Secrets, credentials_in, is_credential, looks_like_a_key
from bohm.endpoints.settings import EndpointSettings, ModelSettings
from bohm.errors import BohmError
from bohm.identity import digest

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _without_login(url: SplitResult) -> SplitResult:
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return SplitResult(url.scheme, url.netloc.rpartition("@")[2], path, "", "")


class Variables:
    """Fills in ${NAME} from the environment, noting the keys that it meets and the names that are not set."""

    def __init__(self, field: str) -> None:
        self._field = field
        self.keys: set[str] = set()
        self.missing: list[str] = []

    def expand(self, text: str, setting: str, *, keys: bool = True) -> str:
        def value(match: re.Match[str]) -> str:
            return self.value(match[1], setting) if keys or not is_credential(match[1]) else "key"

        return _VARIABLE.sub(value, text).strip()

    def value(self, name: str, setting: str) -> str:
        if value := os.environ.get(name, "").strip():
            self.keys |= {value} if is_credential(name) else set()
            return value
        if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Z]+", name):
            problem = f"the environment variable {name} is not set. Set it with: export {name}=…"
        else:  # probably the key itself
            problem = "no environment variable has that name. Write the variable's name here, never the key."
        if not any(known.endswith(problem) for known in self.missing):
            self.missing.append(f"{self._field}.{setting}: {problem}")
        return ""


class Address:
    """An endpoint's settings with the environment filled in. `missing` says what must be set before a call."""

    def __init__(self, name: str, settings: EndpointSettings, section: str = "endpoints") -> None:
        self._field = f"{section}.{name}"
        variables = Variables(self._field)
        self._expand, self.missing = variables.expand, variables.missing
        url = self._split(self._expand(settings.base_url, "base_url"), "base_url")
        self.url = _without_login(url).geturl()
        self.exact_url = _without_login(url)._replace(path=url.path).geturl()  # for where a last slash matters
        self.origin = _without_login(url)._replace(path="").geturl()
        self.query = dict(parse_qsl(url.query)) | {k: self._expand(v, "query") for k, v in settings.query.items()}
        self.headers = {k.title(): self._expand(v, "headers") for k, v in settings.headers.items()}
        login = [unquote(url.username or ""), unquote(url.password or "")]
        if settings.api_key_env:
            self.headers["Authorization"] = f"Bearer {variables.value(settings.api_key_env, 'api_key_env')}".strip()
        elif any(login):
            self.headers["Authorization"] = "Basic " + b64encode(":".join(login).encode()).decode()
        for header, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(header) and value.isascii() and value.isprintable()):
                raise BohmError(f"{self._field}: a key or header holds a line break or an odd character. Retype it.")

        given = self.headers | self.query
        named = {re.sub(r"^(Bearer|Basic)\s*", "", value) for value in credentials_in(given)}
        self.secrets = Secrets(
            frozenset({*named, *variables.keys, login[1] or login[0]} - {""}),
            frozenset(filter(looks_like_a_key, (*given.values(), *url.path.split("/")))),
        )
        self.identity = self._identity(settings)

    def _identity(self, settings: EndpointSettings) -> str:
        """Replies are reused only from the same server. A header can choose another; a new key does not."""
        setting = "same_as" if settings.same_as else "base_url"
        url = self._split(self._expand(getattr(settings, setting), setting, keys=False), setting)
        given = {k.title(): v for k, v in settings.headers.items()} | dict(parse_qsl(url.query)) | settings.query
        choosing = {k: v for k, v in given.items() if not is_credential(k) and k not in ("Connection", "User-Agent")}
        return digest(_without_login(url).geturl(), {k: self._expand(v, k, keys=False) for k, v in choosing.items()})

    def _split(self, text: str, setting: str) -> SplitResult:
        try:
            url = urlsplit(text)
            if url.scheme in ("http", "https") and url.hostname and url.port != 0 and text.isprintable():
                return url
        except ValueError:
            pass
        advice = f"{self._field}.{setting}: write a web address, such as http://127.0.0.1:11434/v1."
        raise BohmError(self.missing[0] if self.missing else advice)


def secrets_of(endpoints: Mapping[str, EndpointSettings], models: Iterable[ModelSettings]) -> Secrets:
    """All the keys that these models' calls carry. One server's reply is cleared of the others' keys too."""
    secrets = Secrets()
    for model in models:
        secrets |= Address(model.endpoint, endpoints[model.endpoint]).secrets
        secrets |= Secrets(frozenset(credentials_in(model.extra_body)))
    return secrets
