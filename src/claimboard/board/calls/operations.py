"""Declares an operation once. Its MCP tool, its REST route and its reference entry all come from this."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from claimboard.board.basics.shapes import Input, Output, Write
from claimboard.board.policy.roles import Who
from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Caller

Rule = Callable[..., Output]
Preparation = Callable[[Store, Caller, Any], Any]
Steps = Callable[[Store, Caller, Any], Awaitable[Output]]
RuleT = TypeVar("RuleT", bound=Rule)
StepsT = TypeVar("StepsT", bound=Steps)


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    who: Who
    is_tool: bool
    is_public: bool  # Otherwise only the web pages, or a route that carries a file, call it.
    writes: bool
    reaches_outside: bool  # A tool that has the server fetch an address which the model may choose.
    own_rate: (
        bool  # It is called all the time, so the rate limit counts it apart from a caller's other calls.
    )
    takes: type[Input]
    gives: type[Output]
    rule: Rule
    prepare: Preparation | None


@dataclass(frozen=True)
class Procedure:
    """A call that is not one transaction in the caller's workspace, such as signing in or an upload."""

    name: str
    who: Who
    takes: type[Input]
    steps: Steps


DECLARED: dict[str, Operation | Procedure] = {}


def operation(
    who: Who,
    *,
    tool: bool = False,
    public: bool = True,
    reaches_outside: bool = False,
    own_rate: bool = False,
    prepare: Preparation | None = None,
) -> Callable[[RuleT], RuleT]:
    """Declares `rule(tx, args) -> result`. Its docstring is what callers read; it writes if `args` is a Write.

    `prepare(store, caller, args)` is slow work that needs no lock. It runs first, and gives the rule a third argument.
    """

    def declare(rule: RuleT) -> RuleT:
        types = get_type_hints(rule)
        DECLARED[rule.__name__] = Operation(
            name=rule.__name__,
            description=" ".join((inspect.getdoc(rule) or "").split()),
            who=who,
            is_tool=tool,
            is_public=public,
            writes=issubclass(types["args"], Write),
            reaches_outside=reaches_outside,
            own_rate=own_rate,
            takes=types["args"],
            gives=types["return"],
            rule=rule,
            prepare=prepare,
        )
        return rule

    return declare


def procedure(who: Who) -> Callable[[StepsT], StepsT]:
    """Declares `await steps(store, caller, args) -> result`, which opens its own transactions."""

    def declare(steps: StepsT) -> StepsT:
        DECLARED[steps.__name__] = Procedure(steps.__name__, who, get_type_hints(steps)["args"], steps)
        return steps

    return declare
