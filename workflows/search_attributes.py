"""The keywords by which an engineer finds a workflow in the Temporal UI."""

from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from claimboard.workflows.messages import KEYWORDS, State

KEYS = {name: SearchAttributeKey.for_keyword(name) for name in KEYWORDS}
PHASE = KEYS["ClaimboardState"]


def of(state: State) -> TypedSearchAttributes:
    values = {"ClaimboardWorkspace": state.workspace_id, PHASE.name: state.phase, **state.searchable}
    return TypedSearchAttributes([SearchAttributePair(KEYS[name], value) for name, value in values.items()])
