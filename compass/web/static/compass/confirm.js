// The deliberate second step before an action that cannot be taken back. See `data-confirm` in docs/internals/pages.md.

import { expectText, ignoreClicksOn, wordsOf } from "./aim.js";

const dialog = document.getElementById("confirm");
const question = document.getElementById("confirm-question");
const proceed = document.getElementById("confirm-proceed");
let pointerUsedLast = false;
let pending = null;
let confirmed = false;

// All that the person agrees to: what the item says, and what the form would send where.
function describe({ form, submitter }) {
  const item = form.closest("[data-item]");
  const onPage = form.isConnected && (submitter?.isConnected ?? true);
  return onPage && JSON.stringify([item && wordsOf(item), form.getAttribute("hx-post"), [...new FormData(form)]]);
}

function ask(form, submitter, text) {
  pending = { form, submitter, agreed: describe({ form, submitter }) };
  question.textContent = text;
  proceed.firstElementChild.textContent = labelOf(submitter ?? [...form.elements].find(({ type }) => type === "submit"));
  proceed.hidden = false;
  dialog.showModal();
  ignoreClicksOn(proceed); // So that neither a double click nor a word such as "say" is both steps.
}

function labelOf(button) {
  const copy = button.cloneNode(true);
  for (const key of copy.querySelectorAll("kbd")) key.remove();
  return copy.textContent.trim();
}

function send() {
  if (proceed.hidden || "settling" in proceed.dataset) return;
  if (describe(pending) !== pending.agreed) {
    question.textContent = "This has changed or gone since you chose it. Nothing was done.";
    proceed.hidden = true;
    return dialog.querySelector("[autofocus]").focus();
  }
  dialog.close();
  confirmed = true;
  // htmx learns which button sent a form only from its click.
  pending.submitter ? pending.submitter.click() : pending.form.requestSubmit();
  confirmed = false;
}

// Captures, so as to come before htmx, which listens on the form.
document.addEventListener(
  "submit",
  (event) => {
    const { target: form, submitter } = event;
    const marked = [submitter, form].find((each) => each?.matches("[data-confirm]"));
    if (!marked || confirmed || (pointerUsedLast && !marked.matches("[data-confirm-clicks]"))) return;
    event.preventDefault();
    event.stopPropagation();
    ask(form, submitter, marked.dataset.confirm);
  },
  { capture: true },
);

document.addEventListener("pointerdown", () => (pointerUsedLast = true), { capture: true });
document.addEventListener("keydown", () => (pointerUsedLast = false), { capture: true });
proceed.addEventListener("click", send);

// Any other letter shows that the person is writing, unaware of the question.
dialog.addEventListener("keydown", (event) => {
  const { key, repeat } = event;
  if (key.length > 1 || key === " " || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (repeat) return;
  if (key === "y") return send();
  dialog.close();
  expectText(key !== "n");
});
