from compass.accounts.channels import access_channel
from compass.accounts.direct_channels import destination
from compass.accounts.tool_registry import Call, Repeats, footer, tool
from compass.comms import addressing, notices, selectors, services, tool_text
from compass.comms.schemas import MessagePage, ToolMessage, ToolMessageQuery

footer(notices.deliver_without_hooks)


@tool(read_only=False, repeats=Repeats.SAME_CALL_ID)
def comms_post_message(call: Call, new: ToolMessage) -> str:
    """Write to an agent, or to a channel, where @handle or @everyone notifies its agents."""
    message = services.post_message(call.agent, destination(call.agent, channel=new.channel, to=new.to), new)
    return " ".join([f"Posted message {message.pk} in {message.channel}.", *addressing.warnings(message)])


@tool(read_only=True)
def comms_list_messages(call: Call, query: ToolMessageQuery) -> str:
    """Read a channel's messages, asks and answers, newest first."""
    if query.message_id is None:
        page = selectors.message_page(access_channel(call.agent, query.channel, "channel"), query)
        page = selectors.first_of(page, tool_text.count_that_fit(page.results, call.agent))
    else:
        message = selectors.access_message(call.agent, query.message_id, "message_id")
        page = MessagePage(results=[selectors.describe_message(message)])
    if not page.results:
        return "No messages."
    fence, whole = tool_text.fence_for(call.agent, page.results), query.message_id is not None
    read = [message.id for message in page.results if tool_text.write_message(fence, message, call.agent, whole=whole)]
    if page.next:
        fence.end_with("more", "Older messages exist. Call again with this cursor.", cursor=page.next)
    if not query.skip:
        notices.mark_read(call.agent, read)
    return fence.part(query.skip)
