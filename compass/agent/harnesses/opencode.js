// The plugin for OpenCode. It is installed after the text of plugin.js.

// `opencode run` exits as soon as its session is idle, so it can be neither re-prompted nor woken.
const HEADLESS = process.argv.slice(2).includes("run");

export default async function compass({ client, directory }) {
  const agent = compassAgent("opencode");
  const sessions = new Map();

  // A subagent has a session of its own. Its events belong to the conversation at the top of its parents.
  async function load(id) {
    const { data } = await client.session.get({ path: { id } });
    const session = { id, title: data.title, untold: [], prompts: new Map(), calls: new Map() };
    session.main = data.parentID ? (await find(data.parentID)).main : session;
    return session;
  }

  function find(id) {
    if (!sessions.has(id)) sessions.set(id, load(id).catch((error) => (sessions.delete(id), Promise.reject(error))));
    return sessions.get(id);
  }

  const isSubagent = (session) => session.main !== session;
  const conversation = (session) => ({ session_id: session.main.id, cwd: directory });

  function eventOf(name, session, fields) {
    const agent_id = isSubagent(session) ? session.id : undefined;
    return { hook_event_name: name, ...conversation(session), agent_id, ...fields };
  }

  const report = (name, session, fields) => agent.report(eventOf(name, session, fields));

  // Only a prompt or a tool's result can carry text to the model, so what other events bring is kept until then.
  async function reportAndKeep(name, session, fields) {
    const { context } = await report(name, session, fields);
    if (context) session.untold.push(context);
  }

  function reportSubagent(session, status) {
    const description = session.title.replace(/ \(@\S+ subagent\)$/, "");
    const subagent = { id: session.id, agent: session.mode.agent, description, status };
    return report("subagent_lifecycle", session, { subagent });
  }

  // In the same mode as the last prompt. Left to its default, OpenCode would turn from planning to building.
  function prompt(session, text) {
    const body = { ...session.mode, parts: [{ type: "text", text }] };
    return client.session.promptAsync({ path: { id: session.id }, body });
  }

  async function onMessage({ sessionID, variant }, { message, parts }) {
    const session = await find(sessionID);
    const isFirst = !session.mode;
    session.mode = { agent: message.agent, model: message.model, variant: message.model?.variant ?? variant };
    session.outcome = "aborted"; // Until an answer says otherwise.
    if (isSubagent(session)) return void (await reportSubagent(session, "started"));

    agent.stopWaiting();
    // OpenCode has no event for resuming a session, so each starts with its first prompt.
    if (isFirst) await reportAndKeep("session.started", session);
    const isReprompt = session.reprompt && parts[0].text === session.reprompt;
    session.reprompt = undefined;
    if (!isReprompt) await reportAndKeep("chat.message", session);
    for (const text of session.untold.splice(0)) {
      // Parts are sorted by id.
      const id = `${parts.at(-1).id}c`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }
  }

  async function refusal({ tool, sessionID }) {
    if (!tool.endsWith("compass_update_board")) return;
    const session = await find(sessionID);
    return isSubagent(session) && (await report("tool.execute.before", session, { tool_name: tool })).deny;
  }

  // A prompt names its tool call, but does not say all that the call would do.
  async function noteCall({ tool, sessionID, callID }, { args }) {
    (await find(sessionID)).calls.set(callID, { tool_name: tool, tool_input: args });
  }

  async function onToolResult({ tool, sessionID, callID }, result) {
    const session = await find(sessionID);
    session.calls.delete(callID);
    await reportAndKeep("tool.execute.after", session, { tool_name: tool, todos: result.metadata?.todos });
    for (const text of session.untold.splice(0)) {
      if (result.content) result.content.push({ type: "text", text }); // From an MCP server.
      else result.output += `\n\n${text}`;
    }
  }

  function onAnswer(session, { info: { role, summary, error, finish } }) {
    if (role !== "assistant" || summary || !session.outcome) return;
    session.failure = error?.data?.statusCode === 429 ? "rate_limit" : error?.name;
    if (error) session.outcome = error.name === "MessageAbortedError" ? "aborted" : "failed";
    else session.outcome = finish && finish !== "tool-calls" ? "completed" : "aborted";
  }

  async function onIdle(session) {
    const { outcome } = session;
    if (!outcome) return; // The event is repeated, and also follows work that no prompt began.
    session.outcome = undefined;
    session.calls.clear();
    for (const [id, { asker }] of session.main.prompts) if ([asker, asker.main].includes(session)) closePrompt(asker, id);
    if (isSubagent(session)) return reportSubagent(session, outcome);

    const stopped = outcome === "completed" && !HEADLESS;
    const failure = outcome === "failed" ? session.failure : undefined;
    const { block } = await report(stopped ? "session.idle" : "session.interrupted", session, { failure });
    session.reprompt = block;
    if (block) await prompt(session, block);
    else if (!HEADLESS) agent.onNotice(conversation(session), (text) => prompt(session, text));
  }

  function onAsked(session, request) {
    const wait = new AbortController();
    session.main.prompts.set(request.id, { asker: session, wait });
    if (!HEADLESS) harmless(decideFromInbox)(session, request, wait.signal);
    return report("permission.asked", session);
  }

  async function decideFromInbox(session, request, signal) {
    const kind = request.questions ? "question" : "permission";
    const unknownCall = { tool_name: request.permission ?? kind, tool_input: request.metadata };
    const call = session.calls.get(request.tool?.callID) ?? unknownCall;
    const body = await agent.decision(eventOf("permission.asked", session, { ...call, request }), signal);
    // The client that plugins are given has no method for answering a question, or for rejecting with a message.
    if (body && !signal.aborted) await client._client.post({ url: `/${kind}/${request.id}/reply`, body });
  }

  function closePrompt({ main: { prompts } }, id) {
    prompts.get(id)?.wait.abort();
    return prompts.delete(id);
  }

  function onReplied(session, { requestID }) {
    return closePrompt(session, requestID) && !session.main.prompts.size && report("permission.replied", session);
  }

  const onEvent = {
    "message.updated": onAnswer,
    "session.idle": onIdle,
    "session.compacted": (session) => isSubagent(session) || reportAndKeep("session.compacted", session),
    "permission.asked": onAsked,
    "question.asked": onAsked,
    "permission.replied": onReplied,
    "question.replied": onReplied,
    "question.rejected": onReplied,
  };

  function configure(config) {
    (config.mcp ??= {}).compass ??= { type: "local", command: [PROGRAM, "mcp"] };
    // The last rule that matches wins, so this one would override a person's own rule for these tools.
    const rules = config.permission ?? {};
    if (rules["*"] === "ask" && !Object.keys(rules).some((tool) => tool.startsWith("compass"))) {
      rules["compass_*"] = "allow";
    }
  }

  async function end() {
    agent.stopWaiting();
    for (const session of await Promise.all(sessions.values())) {
      if (session.mode && !isSubagent(session)) await report("session.ended", session);
    }
  }

  return {
    config: harmless(configure),
    dispose: harmless(end),
    "chat.message": harmless(onMessage),
    "tool.execute.after": harmless(onToolResult),
    "tool.execute.before": async (call, input) => {
      await harmless(noteCall)(call, input);
      const reason = await harmless(refusal)(call);
      if (reason) throw new Error(reason); // The only way to refuse a tool.
    },
    event: harmless(async ({ event: { type, properties } }) => {
      if (type in onEvent) await onEvent[type](await find(properties.sessionID), properties);
    }),
  };
}
