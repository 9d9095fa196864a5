// Stands in for oh-my-pi's extension API. Each line of stdin is an event to emit; each result is a line of stdout.
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { default: extension } = await import(`data:text/javascript;base64,${readFileSync(process.argv[2], "base64")}`);
const print = (line) => console.log(JSON.stringify(line));

// As in oh-my-pi, every subagent loads the extension anew and has its own session and event bus.
const sessions = new Map();
function sessionOf(id) {
  if (!sessions.has(id)) {
    const session = { handlers: new EventEmitter(), events: new EventEmitter() };
    extension({
      on: (name, handler) => session.handlers.on(name, handler),
      events: session.events,
      sendMessage: (message, options) => print({ sent: message.content, options }),
    });
    sessions.set(id, session);
  }
  return sessions.get(id);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { name, event, agent, session, context } = JSON.parse(line);
  const { handlers, events } = sessionOf(agent);
  const ctx = {
    cwd: process.cwd(),
    agent: { kind: agent === "Main" ? "main" : "sub", id: agent },
    sessionManager: {
      getSessionId: () => (agent === "Main" ? session : `session-of-${agent}`),
      getEntries: () => [{ type: agent === "Main" ? "model_change" : "session_init" }],
    },
    ...context,
  };
  let result;
  for (const listener of events.listeners(name)) await listener(event);
  for (const handler of handlers.listeners(name)) result = (await handler({ type: name, ...event }, ctx)) ?? result;
  print({ result: result ?? null });
}
