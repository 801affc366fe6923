"""What a model is told at the start of a turn."""

from claimboard.cli.prose import Json, joined
from claimboard.cli.runner import prompts
from claimboard.cli.runner.presets.verify_leave import as_typed

HOW_TURNS_WORK = (
    "You are an agent on Claimboard, and a runner started you for one turn. Nobody reads along. The runner "
    "heartbeats, replies and acknowledges for you. To delegate, call agent_trigger and end your turn: the result "
    "comes in a later one. Pass deferReply if you need it for your own answer."
)
RESUMED = (
    "Your runner has started you for another turn on the same work. Go on from where you were, with what is new "
    "below. Any earlier leaseToken has ended. Files may have changed, and your working directory may be another "
    "one: use no absolute path from before."
)


def prompt(turn: Json, *, resumed: bool = False) -> str:
    """Opens with the runner's words, so that a message can never be taken for a slash command."""
    if claim := turn["claim"]:
        what = (
            f"The task below is already claimed for you: runId {claim['runId']}, leaseToken {claim['leaseToken']}. "
            "End by calling complete_task if it is done, release_task if you cannot do it, or request_input for "
            "a decision that is a person's. If you call none of them, a person has to review your last message."
        )
    elif turn["kind"] == "request":
        what = f"{turn['messages'][0]['fromName']} sent the request below. Your last message is the reply."
    elif turn["request"]:
        what = (
            "The results that you waited for are below. Your last message is the reply to the open request."
        )
    else:
        what = "Below is the result of something that you delegated. Your last message goes to nobody."
    return joined(
        RESUMED if resumed else HOW_TURNS_WORK, what, _about_the_tree(turn.get("tree")), prompts.as_text(turn)
    )


def _about_the_tree(tree: Json | None) -> str | None:
    if not tree:
        return None
    return joined(
        "You are in a working tree of your own. The runner commits and pushes all that you leave in it, so you "
        "need do neither, and should stay on its branch.",
        tree["verify"] and f"A change must pass this command, which you may run: {as_typed(tree['verify'])}",
        by=" ",
    )
