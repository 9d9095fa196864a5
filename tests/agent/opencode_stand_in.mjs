// Stands in for OpenCode's plugin API. Each line of stdin is a hook to call; each result is a line of stdout.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [file] = process.argv.splice(2, 1); // The rest are OpenCode's own arguments.
const { default: plugin } = await import(`data:text/javascript;base64,${readFileSync(file, "base64")}`);
const print = (line) => console.log(JSON.stringify(line));

// A session's id is a path: "main/child" is a subagent of "main".
const session = {
  get: async ({ path: { id } }) => ({
    data: { title: `${id} (@general subagent)`, parentID: id.split("/").slice(0, -1).join("/") },
  }),
  promptAsync: async ({ path, body }) => print({ to: path.id, ...body }),
};
const hooks = await plugin({ client: { session }, directory: process.cwd() });

for await (const line of createInterface({ input: process.stdin })) {
  const { hook, values } = JSON.parse(line);
  // Hooks answer by changing their last argument, or by throwing.
  print({ result: await hooks[hook](...values).then(() => values.at(-1) ?? null, ({ message }) => message) });
}
