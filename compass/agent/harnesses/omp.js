// Forwards oh-my-pi's events to Compass. `compass-agent connect omp` writes this file, and `disconnect omp` removes it.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const PROGRAM = `${homedir()}/.compass-agent/bin/compass-agent`;
const HOOK_TIMEOUT_MS = 3000;

// Each subagent loads the extension again, under a session of its own. Its events belong to the main conversation.
const main = (globalThis[Symbol.for("compass.main")] ??= {});

function run(command, event, options) {
  return new Promise((resolve) => {
    const child = spawn(PROGRAM, [command, "omp"], { stdio: ["pipe", "pipe", "ignore"], ...options });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    child.on("error", () => {}).on("close", () => resolve(output));
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

export default function compass(pi) {
  let subagent;
  let waiter;
  let reports = Promise.resolve();

  const message = (content) => ({ customType: "compass", content, display: true });

  // One at a time, so that the server hears of a subagent's start before its end.
  function report(name, fields) {
    const event = { hook_event_name: name, ...main, ...subagent, ...fields };
    reports = reports.then(() => run("hook", event, { timeout: HOOK_TIMEOUT_MS })).then(JSON.parse).catch(() => ({}));
    return reports;
  }

  function on(name, handler) {
    pi.on(name, (event, ctx) => {
      if (ctx.agent.kind === "sub") subagent = { agent_id: ctx.agent.id };
      else Object.assign(main, { session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd });
      return handler(event, name);
    });
  }

  async function begin(_event, name) {
    if (subagent) return;
    const { context } = await report(name);
    if (context) pi.sendMessage(message(context), { deliverAs: "nextTurn" });
  }

  async function wakeOnNotice() {
    waiter?.abort();
    waiter = new AbortController();
    const notice = await run("wait", main, { signal: waiter.signal });
    if (notice) pi.sendMessage(message(notice), { deliverAs: "followUp", triggerTurn: true });
  }

  async function end() {
    waiter?.abort();
    if (!subagent) await report("session_shutdown");
  }

  on("session_start", begin);
  on("session_compact", begin);
  on("session_shutdown", end);

  // The handler above would already have taken the new session's id, and the old one must be closed first.
  pi.on("session_switch", end);
  on("session_switch", begin);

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

  on("tool_result", async ({ toolName, content }, name) => {
    const { context } = await report(name, { tool_name: toolName });
    return context && { content: [...content, { type: "text", text: context }] };
  });

  on("tool_approval_requested", async (_event, name) => void (await report(name)));
  on("tool_approval_resolved", async (_event, name) => void (await report(name)));

  on("session_stop", async (_event, name) => {
    const { block } = await report(name);
    return block && { continue: true, additionalContext: block };
  });

  // An interrupted turn ends without `session_stop`.
  on("agent_end", async ({ willContinue }, name) => {
    if (subagent || willContinue) return;
    await report(name);
    void wakeOnNotice();
  });

  pi.events.on("task:subagent:lifecycle", ({ id, agent, description, status }) =>
    report("subagent_lifecycle", { subagent: { id, agent, description, status } }),
  );
}
