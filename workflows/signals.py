"""Gives a workflow one typed signal for each of its steps, so that its history tells what happened."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from temporalio import workflow

from claimboard.workflows.messages import State
from claimboard.workflows.timekeeper import Timekeeper

WorkflowT = TypeVar("WorkflowT", bound=type[Timekeeper[Any]])


def signalled_with(message: type[State]) -> Callable[[WorkflowT], WorkflowT]:
    """The signals are put on the class. Handlers that are set at run time would hear the first ones too late."""

    def add_signals(cls: WorkflowT) -> WorkflowT:
        for step, meaning in message.STEPS.items():
            setattr(cls, f"on {step}", workflow.signal(name=step, description=meaning)(_handler(message)))
        return cls

    return add_signals


def _handler(message: type[State]) -> Callable[..., None]:
    """The SDK drops a payload that is not a `message`, but lets through none, several and null.

    An error in a handler would fail the workflow's task at every try, and so stop its timers for good.
    """

    # The SDK reads the payload's type from here, and takes an annotated `self` for a payload too.
    def hear(self, news: message) -> None:  # type: ignore[no-untyped-def, valid-type]
        self.learn(news)

    @wraps(hear)
    def hear_if_sound(self: Timekeeper[Any], *payloads: object) -> None:
        match payloads:
            case [State() as news] if news.subject == self.state.subject:
                hear(self, news)
            case _:
                workflow.logger.warning("ignored a signal that does not hold the state of this workflow")

    return hear_if_sound
