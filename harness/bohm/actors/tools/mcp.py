"""An MCP server: a group whose members are the server's tools."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self
from urllib.parse import urlencode

from pydantic import Field, PositiveFloat, model_validator

from bohm.actors.backends import Backend, LocalBackend, Wiring
from bohm.actors.tool import Signature, Tool
from bohm.endpoints.address import Address, Variables
from bohm.endpoints.secrets import Secrets, credentials_in, is_credential
from bohm.endpoints.settings import EndpointSettings
from bohm.errors import BohmError, suggest
from bohm.identity import digest
from bohm.settings import Text

if TYPE_CHECKING:
    from bohm.actors.mcp_session import Launch, McpSession, Remote

_NAMED = re.compile(r"(?m)(?=(?:^|[?&])([\w-]+)(?:=|: |\n)(?:Bearer |Basic )?([^\s&]+))")


class _Way(NamedTuple):
    """To a server."""

    target: "Launch | Remote"
    secrets: Secrets
    identity: object  # tells it from another server
    missing: list[str]  # a complaint for each variable that is not set


class _ServerBackend(LocalBackend):
    def __init__(self, tool: "McpServer", identity: str, wiring: Wiring) -> None:
        self.session = tool.session()
        super().__init__(f"mcp:{tool.name}", identity, tool.concurrency, wiring, self.session.invoke)

    async def close(self) -> None:
        await self.session.close()


class McpServer(Tool):
    """An MCP server, for agents. Each of its tools is judged apart, and the server is their group."""

    markers: ClassVar = ("mcp",)
    can_be_picked: ClassVar = False

    # Any of these may hold a key, so none is stored.
    mcp: Text | list[Text] = Field(exclude=True, repr=False, min_length=1)
    """A command as a list, in which `python` is bohm's interpreter; or the URL of a streamable HTTP server."""
    env: dict[str, str] = Field({}, exclude=True, repr=False)
    """For a command, which otherwise gets only HOME, PATH and the like. ${NAME} reads the environment. Not stored."""
    headers: dict[str, str] = Field({}, exclude=True, repr=False)
    """For a URL. ${NAME} reads the environment. Not stored."""
    folder: Path = Field(Path(), exclude=True)
    """Where a command starts, from the study file's folder."""

    tools: tuple[Text, ...] | None = None
    """Those to offer. By default only those marked read-only are, since a study calls them thousands of times."""
    fresh: bool = False
    """Each route gets a new server, and so its own state. At most 16 such routes run at once."""
    version: str | None = None
    """Change it when the server has changed, so that its stored results are not reused."""
    concurrency: int = Field(4, ge=1, le=256)
    """Calls at a time."""
    timeout: PositiveFloat = 60
    """Seconds for one call. After that the agent is told of an error."""

    @model_validator(mode="after")
    def _is_a_command_or_an_address(self) -> Self:
        if isinstance(self.mcp, str) and not self.mcp.startswith(("http://", "https://", "${")):
            raise ValueError('mcp: give a web address, or a command as a list: ["python", "-m", "mcp_server_time"].')
        if self.env if isinstance(self.mcp, str) else self.headers:
            raise ValueError("`env` goes with a command, and `headers` with a web address.")
        return self

    @property
    def starts_afresh(self) -> bool:
        return self.fresh

    @cached_property
    def _way(self) -> _Way:
        from bohm.actors.mcp_session import Launch, Remote

        if isinstance(self.mcp, str):
            settings = EndpointSettings.model_validate({"base_url": self.mcp, "headers": self.headers})
            at = Address(self.name, settings, "tools")
            url = f"{at.exact_url}?{urlencode(at.query)}" if at.query else at.exact_url
            return _Way(Remote(url, at.headers), at.secrets, at.identity, at.missing)
        variables = Variables(f"tools.{self.name}")
        command = [variables.expand(word, "mcp") for word in self.mcp]
        env = {name: variables.expand(value, "env") for name, value in self.env.items()}
        text = "\n".join([*command[1:], *(f"{name}={value}" for name, value in sorted(env.items()))])
        secrets = Secrets(frozenset({*variables.keys, *credentials_in(env), *_keys_in(text)}))
        # Without its keys or the study's folder, either of which can change while the server stays the same.
        identity = [Path(command[0]).name, secrets.scrub(text).replace(str(self.folder.absolute()), ".")]
        program = sys.executable if command[0] == "python" else command[0]
        return _Way(Launch([program, *command[1:]], env, self.folder), secrets, identity, variables.missing)

    def secrets(self) -> Secrets:
        return self._way.secrets

    def session(self) -> "McpSession":
        from bohm.actors.mcp_session import McpSession

        return McpSession(self.name, self._way.target, self.timeout)

    def backend(self, wiring: Wiring) -> Backend:
        if self._way.missing:
            raise BohmError(self._way.missing[0].partition(": ")[2])
        return _ServerBackend(self, digest(self.version or self._way.identity), wiring)

    def afresh(self, backend: Backend, shared: dict[Any, Any]) -> Backend:
        assert isinstance(backend, _ServerBackend)
        own = backend.invoking((session := self.session()).invoke)
        own.session = session
        return own

    async def signatures(self, backend: Backend) -> list[Signature]:
        assert isinstance(backend, _ServerBackend)
        listed = {tool.name: tool for tool in await backend.session.list_tools()}
        for name in (name for name in self.tools or () if name not in listed):
            raise BohmError(f"its server has no tool {name!r}. {suggest(name, listed)}")

        def withheld(name: str) -> str | None:
            if self.tools is not None:
                return None if name in self.tools else "not named in `tools`"
            hints = listed[name].annotations
            return None if hints and hints.read_only_hint else "not marked read-only by the server"

        return [Signature(t.description or "", t.input_schema, name, withheld(name)) for name, t in listed.items()]


def _keys_in(words: str) -> Iterator[str]:
    r"""The keys among a command's words, which stand one on a line.

    >>> sorted(_keys_in("--token\na\n--api-key=b\nAuthorization: Bearer c\npg://me:d@host\n--db=main"))
    ['a', 'b', 'c', 'd']
    """
    for name, value in _NAMED.findall(words):
        if is_credential(name):
            yield value
    yield from re.findall(r"://[^/:@\s]*:([^@\s]+)@", words)
