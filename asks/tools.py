from functools import partial

from asks import selectors, services, waiting
from asks.models import Ask
from asks.schemas import NewAsk, OneAsk, ToolAnswers, ToolWait
from compass.accounts.models import Account
from compass.accounts.tool_registry import Call, Repeats, Result, tool
from compass.comms import tool_text
from compass.comms.blocks import AskState
from compass.comms.selectors import describe_message
from compass.core.threads import Deferred, run_in_tenant


@tool(read_only=False, repeats=Repeats.SAME_ARGUMENTS)
def comms_post_ask(call: Call, new: NewAsk) -> str:
    """Ask your operator, or an agent, for a decision. Returns at once; the answer is brought to you."""
    ask = selectors.describe_posted(*services.post_or_find(call.agent, new))
    said = "Nothing was posted, because you still have the same one open:" if ask.repeat else "Posted"
    posted = " ".join([f"{said} ask {ask.id} in {ask.channel}.", *ask.warnings])
    if mirror := ask.mirror:
        posted += f" It is not mirrored: {mirror.error}" if mirror.error else f" It is being mirrored to {mirror.ref}."
    return f"{posted} If nothing else can move, call comms_wait_for_answer."


@tool(read_only=False)
def comms_answer_ask(call: Call, new: ToolAnswers) -> Deferred[str]:
    """Answer an ask that an agent sent to you."""

    def answer() -> str:
        ask = services.answer_as_recipient(call.agent, new.ask_id, new)
        return f"Ask {ask.pk} is answered, and @{ask.agent} will be told."

    # In a transaction of its own: this one may hold the caller's lock, and two agents may be answering each other.
    return Deferred(partial(run_in_tenant, call.agent.tenant_id, answer, writes=True))


@tool(read_only=True)
def comms_wait_for_answer(call: Call, wait: ToolWait) -> Result:
    """Wait for an ask's answer. You may call again."""
    return waiting.once_settled(call.agent, wait.ask_id, wait.seconds, partial(_outcome, call.agent, wait.skip))


@tool(read_only=False)
def comms_withdraw_ask(call: Call, arguments: OneAsk) -> str:
    """Withdraw an ask that you no longer need answered."""
    return f"Ask {services.withdraw_ask(call.agent, arguments.ask_id).pk} is withdrawn."


def _outcome(reader: Account, skip: int, ask: Ask) -> str:
    if ask.state == AskState.OPEN:
        return f"Ask {ask.pk} is still open. Wait again, or carry on: the answer is brought to you."
    if ask.answer is None:
        by = f" by @{ask.withdrawn_by}" if ask.withdrawn_by not in (None, reader) else ""
        return f"Ask {ask.pk} was withdrawn{by}, and will get no answer."
    answer = describe_message(ask.answer)
    fence = tool_text.fence_for(reader, [answer])
    tool_text.write_message(fence, answer, reader, whole=True)
    who = f"the {'agent' if answer.by_agent else 'person'} @{answer.author}"
    return f"Ask {ask.pk} was answered by {who}.\n{fence.part(skip)}"
