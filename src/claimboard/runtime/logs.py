"""Logs go to standard error, as text or JSON lines. They name ids, never secrets or anybody's text."""

import logging
import re
import sys

import structlog
from structlog.typing import EventDict, Processor

from claimboard.board.basics.settings import Settings

# No line should hold a token or an address's password, but a library's error message might quote one.
SECRETS = re.compile(r"(?<=[a-z]_)[0-9a-f]{40}|(?<=://)[^/\s:@]*:[^/\s]+(?=@)")
# A workflow's id is its subject's id, after its kind.
SUBJECTS = re.compile(r"\b(run|thr)_[0-9a-f]{32}\b")


class Formatter(structlog.stdlib.ProcessorFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.sub("[hidden]", super().format(record))


def configure(settings: Settings) -> None:
    """Every library's lines take the same shape. A line that cannot be written, on a full disk, is dropped."""
    render: list[Processor] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    if settings.log_format == "text":
        # A plain traceback: the richer one prints local variables, tokens among them.
        plain = structlog.dev.plain_traceback
        render = [structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=plain)]
    handler = logging.StreamHandler()
    handler.setFormatter(
        Formatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                _name_the_subject,
                Formatter.remove_processors_meta,
                *render,
            ]
        )
    )
    # Libraries' lines below a warning can quote requests and payloads.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.raiseExceptions = False
    own = logging.getLogger("claimboard")
    own.setLevel(level)
    structlog.configure(
        processors=[Formatter.wrap_for_formatter],
        logger_factory=lambda *_: own,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )


def _name_the_subject(_: object, __: str, line: EventDict) -> EventDict:
    """Puts a run's or a thread's id under one name, whether the relay, the sweeper or the SDK wrote the line."""
    if found := SUBJECTS.search(f"{line.get('subject')} {line['event']}"):
        line.pop("subject", None)
        line["run_id" if found[1] == "run" else "thread_id"] = found[0]
    return line
