// The extension for oh-my-pi. It is installed after the text of plugin.js.

// Each subagent loads the extension again, under a session of its own. Its events belong to the main conversation.
const main = (globalThis[Symbol.for("compass.main")] ??= {});

function isSubagent({ agent, sessionManager }) {
  // Before 18.3.2 there is no `agent`. Only a subagent's session has this entry.
  return agent ? agent.kind === "sub" : sessionManager.getEntries().some(({ type }) => type === "session_init");
}

export default function compass(pi) {
  const agent = compassAgent("omp");
  let subagent;

  const message = (content) => ({ customType: "compass", content, display: true });
  const report = (name, fields) => agent.report({ hook_event_name: name, ...main, ...subagent, ...fields });

  function on(name, handler) {
    const inSession = (event, ctx) => {
      const id = ctx.sessionManager.getSessionId();
      if (subagent || (id !== main.session_id && isSubagent(ctx))) subagent = { agent_id: id };
      else Object.assign(main, { session_id: id, cwd: ctx.cwd, transcript_path: ctx.sessionManager.getSessionFile?.() });
      return handler(event, name, ctx);
    };
    pi.on(name, harmless(inSession));
  }

  async function begin(_event, name) {
    if (subagent) return;
    const { context } = await report(name);
    if (context) await pi.sendMessage(message(context), { deliverAs: "nextTurn" });
  }

  // oh-my-pi has no `before_agent_start` for a turn that an extension begins.
  async function wake(notice) {
    const { context } = await report("before_agent_start");
    const text = context ? `${notice}\n${context}` : notice;
    await pi.sendMessage(message(text), { deliverAs: "followUp", triggerTurn: true });
  }

  async function end() {
    agent.stopWaiting();
    if (!subagent) await report("session_shutdown");
  }

  on("session_start", begin);
  on("session_compact", begin);
  on("session_shutdown", end);

  // `on` would already have taken the new session's id, and the old one must be closed first.
  for (const name of ["session_switch", "session_branch"]) {
    pi.on(name, harmless(end));
    on(name, begin);
  }

  on("before_agent_start", async ({ prompt }, name) => {
    if (subagent) return;
    const { context } = await report(name, { prompt });
    return context && { message: message(context) };
  });

  on("tool_call", async ({ toolName }, name) => {
    if (!subagent || !toolName.endsWith("compass_update_board")) return;
    const { deny } = await report(name, { tool_name: toolName });
    return deny && { block: true, reason: deny };
  });

  on("tool_result", async ({ toolName, toolCallId, content, details }, name) => {
    // The result of a call from a script in the `eval` tool goes to that script, and not to the model.
    if (toolCallId?.startsWith("js-")) return;
    const todos = toolName === "todo" ? details?.phases?.flatMap(({ tasks }) => tasks) : undefined;
    const { context } = await report(name, { tool_name: toolName, todos });
    return context && { content: [...content, { type: "text", text: context }] };
  });

  on("tool_approval_requested", async (_event, name) => void (await report(name)));
  on("tool_approval_resolved", async (_event, name) => void (await report(name)));

  on("session_stop", async (_event, name) => {
    const { block } = await report(name);
    return block && { continue: true, additionalContext: block };
  });

  // An interrupted turn ends without `session_stop`.
  on("agent_end", async ({ willContinue, messages }, name, { mode }) => {
    if (subagent || willContinue) return;
    await report(name, { failure: messages?.at(-1)?.stopReason === "error" ? "unknown" : undefined });
    if (mode === "print" || mode === "json") return; // It is about to exit, and a notice taken now would be lost.
    agent.onNotice(main, wake);
  });

  const reportSubagent = ({ id, agent, description, status }) =>
    report("subagent_lifecycle", { subagent: { id, agent, description: description || id, status } });
  pi.events.on("task:subagent:lifecycle", harmless(reportSubagent));
}
