"""Every setting, read from environment variables that start with CLAIMBOARD_."""

import re
import stat
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, FilePath, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from claimboard.board.basics.addresses import Reach
from claimboard.board.basics.forms import Form
from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.smtp_url import MailServer

TEN_YEARS = 10 * 365 * 86_400
Seconds = Annotated[float, Field(gt=0, le=TEN_YEARS)]
BuildId = Annotated[
    str, Form(r"[\w.+-]{1,100}", "must be up to 100 letters, digits, dots, dashes or plus signs")
]
Sender = Annotated[
    str,
    Form(
        r"[^<>\r\n]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+",
        "must look like board@example.com or Board <board@example.com>",
    ),
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CLAIMBOARD_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("claimboard"))
    database_url: str | None = Field(None, repr=False)

    host: str = "127.0.0.1"
    port: int = Field(8700, ge=1, le=65_535)
    public_url: str | None = None

    temporal_address: str | None = None
    temporal_namespace: str = "default"
    temporal_port: int | None = Field(None, ge=1, le=64_535)
    temporal_ui_url: str | None = None
    temporal_api_key: str | None = Field(None, repr=False)
    temporal_tls: bool = False
    temporal_tls_ca: FilePath | None = None
    temporal_tls_cert: FilePath | None = None
    temporal_tls_key: FilePath | None = None
    temporal_tls_server_name: str | None = None

    worker_build_id: BuildId | None = None
    worker_port: int | None = Field(None, ge=1, le=65_535)

    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    lease_seconds: Seconds = 1200
    hold_seconds: Seconds = 3600
    approval_seconds: Seconds = 259_200
    reminder_seconds: Seconds = 1200
    later_seconds: Seconds = 86_400

    turn_seconds: Seconds = 1200
    pickup_seconds: float = Field(259_200, ge=0, le=TEN_YEARS)
    max_depth: int = Field(3, ge=1)
    run_budget: int = Field(50, ge=2)
    trees_per_hour: int = Field(60, ge=0)

    rate_per_minute: int = Field(1200, ge=0)
    sweep_seconds: float = Field(60, ge=0, le=TEN_YEARS)

    access_token_seconds: Seconds = 3600
    oauth_metadata_documents: bool = True

    smtp_url: str | None = Field(None, repr=False)
    mail_from: Sender | None = None
    fetch_allow: str = ""

    @field_validator("data_dir", "temporal_tls_ca", "temporal_tls_cert", "temporal_tls_key")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _any_case(cls, word: str) -> str:
        return word.lower()

    @field_validator("public_url")
    @classmethod
    def _whole_host(cls, url: str | None) -> str | None:
        """Under a path, the host's other pages would share the cookie and the session key."""
        if url is None:
            return None
        form = re.fullmatch(r"(https?://[^/\s?#@]+)(?:/([^\s?#]*))?", url)
        if not form:
            raise ValueError("must be an http or https address, such as https://board.example.com")
        if form[2]:
            raise ValueError(
                f"cannot have a path (/{form[2]}), since Claimboard needs a host name or a port to itself. "
                "Give it one, such as https://board.example.com"
            )
        return url

    @field_validator("database_url")
    @classmethod
    def _absolute_file(cls, url: str | None) -> str | None:
        """The server's processes do not share a working directory."""
        file = (url or "").partition("sqlite:///")[2]
        return f"sqlite:///{Path(file).absolute()}" if file and file != ":memory:" else url

    @field_validator("fetch_allow")
    @classmethod
    def _names_hosts(cls, hosts: str) -> str:
        Reach(hosts)
        return hosts

    @field_validator("smtp_url")
    @classmethod
    def _names_a_mail_server(cls, url: str | None) -> str | None:
        if url:
            MailServer.parse(url)
        return url

    def private_data_dir(self) -> Path:
        """The data directory, created if need be, and readable by this user alone."""
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.data_dir.stat().st_mode & stat.S_ISVTX:
                raise CannotStart(f"{self.data_dir} is shared between users. Pass a directory inside it.")
            self.data_dir.chmod(0o700)
        except OSError as error:
            raise CannotStart(
                f"Cannot use {self.data_dir} as the data directory: {error.strerror}."
            ) from None
        return self.data_dir

    @property
    def base_url(self) -> str:
        """The address at which people and agents reach the server, with no trailing slash."""
        if self.public_url:
            return self.public_url.rstrip("/")
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
