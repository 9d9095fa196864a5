// The page of a pull request. The diff is fetched once, and everything that acts takes its head from that diff.

import { focusedItem, isField } from "./aim.js";
import "./drafts.js";
import { commentOn, focusRow, showComments } from "./line_comments.js";
import { keepPartsFilled, read } from "./parts.js";

const ROWS = ".diff > div";
const onScreen = () => document.querySelector("#changes > [data-head]")?.dataset;

function addressOf({ dataset: { part, aboutHead, now } }) {
  if (aboutHead === undefined) return part;
  const seen = onScreen();
  const isNoNews = now !== undefined && [seen?.head, ""].includes(now) && !document.querySelector("#news > *");
  return seen && !isNoNews && `${part}&${new URLSearchParams({ head_sha: seen.head, base_branch: seen.base })}`;
}

// htmx remembers the last button that was clicked, even if its second step was cancelled. The event knows better.
document.getElementById("review").addEventListener("htmx:configRequest", ({ detail: { parameters, triggeringEvent } }) => {
  parameters.head_sha = onScreen()?.head ?? "";
  parameters.verdict = triggeringEvent.submitter?.value ?? "comment";
});

// Goes on through the open files. From a file's heading, it starts in that file.
function moveByLine(step) {
  const rows = [...document.querySelectorAll(`.file[open] ${ROWS}`)];
  const at = rows.indexOf(document.activeElement);
  const from = focusedItem() ?? document.getElementById("changes");
  focusRow(at < 0 ? rows.find((row) => from.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING) : rows[at + step]);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isField(target)) return;
  const step = { n: 1, p: -1, ...(target.matches(ROWS) && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (step) moveByLine(step);
  else if (key === "c" && target.matches(ROWS)) commentOn(target);
  else return;
  event.preventDefault();
});

// The line numbers are all of a row that its code does not cover.
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(ROWS)) return commentOn(target);
  const file = target.matches("[data-line]") && document.getElementById(target.hash.slice(1));
  if (!file) return;
  file.open = true;
  const row = target.dataset.line && file.querySelector(`[data-new="${target.dataset.line}"]`);
  if (!row) return;
  event.preventDefault();
  focusRow(row);
});

// A long diff opens plain. Only a line that reads the same takes its colours, so they can never change what is shown.
async function addColours() {
  const address = onScreen()?.colours;
  if (!address) return;
  delete onScreen().colours;
  const coloured = await read(address).catch(() => null);
  for (const file of coloured?.querySelectorAll(".file") ?? []) {
    const lines = document.getElementById(file.id)?.querySelectorAll(`${ROWS} > *`) ?? [];
    file.querySelectorAll(`${ROWS} > *`).forEach((line, at) => lines[at]?.textContent === line.textContent && lines[at].replaceWith(line));
  }
}

// The inbox's Merge leads here, before the form exists. Someone who has begun to read is left where they are.
let seeksMerge = location.hash === "#merge";
for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, () => (seeksMerge = false), { once: true, passive: true });

keepPartsFilled(addressOf, () => {
  showComments();
  addColours();
  if (seeksMerge) document.querySelector("#merge button")?.focus();
});
showComments();
