// Forwards a coding agent's events to Compass. `compass-agent connect` writes this file, and `disconnect` removes it.
// This first part is the same for every harness. The part for one harness follows it.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const PROGRAM = `${homedir()}/.compass-agent/bin/compass-agent`;
const HOOK_TIMEOUT_MS = 3000;
const QUEUE_TIMEOUT_MS = 10_000; // Includes the hooks that are ahead. oh-my-pi refuses a tool after 30 s.

// A harness refuses a tool whose handler throws, so every handler goes through this.
function harmless(handler) {
  return async (...values) => {
    try {
      return await handler(...values);
    } catch {
      return undefined;
    }
  };
}

// Gives what the command has printed when it ends or is stopped.
const run = harmless(
  (command, event, options) =>
    new Promise((resolve) => {
      options.signal.throwIfAborted();
      const child = spawn(PROGRAM, command, { stdio: ["pipe", "pipe", "ignore"], killSignal: "SIGKILL", ...options });
      let output = "";
      child.on("error", () => resolve(output)).on("close", () => resolve(output));
      child.on("exit", (_status, signal) => signal && resolve(output)); // Its own children may keep the pipe open.
      child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
      child.stdin.on("error", () => {}).end(JSON.stringify(event));
    }),
);

function compassAgent(harness) {
  let reports = Promise.resolve();
  let waiter;

  return {
    // Gives the text of the reply under `context`, `block` or `deny`.
    // One at a time, so that the server hears of events in the order in which they happened.
    report(event) {
      const options = { timeout: HOOK_TIMEOUT_MS, signal: AbortSignal.timeout(QUEUE_TIMEOUT_MS) };
      reports = reports
        .then(() => run(["hook", harness], event, options))
        .then((output) => Object.entries(JSON.parse(output)).filter(([, text]) => typeof text === "string"))
        .then(Object.fromEntries, () => ({}));
      return reports;
    },

    // Calls `wake` with the next notice, in place of any earlier call. It returns at once.
    onNotice(conversation, wake) {
      waiter?.abort();
      waiter = new AbortController();
      run(["wait", harness], conversation, { signal: waiter.signal }).then(harmless((text) => text && wake(text)));
    },

    // Gives the inbox's decision on a prompt, in the harness's own terms, or nothing. `signal` ends the wait.
    decision: harmless(async (event, signal) =>
      JSON.parse(await run(["approval", harness], event, { signal, killSignal: "SIGTERM" })),
    ),

    stopWaiting: () => waiter?.abort(),
  };
}
