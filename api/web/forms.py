"""Types for the fields that forms post."""

from typing import Annotated

from fastapi import Form
from pydantic import AfterValidator


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n")


Posted = Annotated[str, AfterValidator(with_plain_newlines), Form()]
PostedList = Annotated[tuple[str, ...], Form()]
