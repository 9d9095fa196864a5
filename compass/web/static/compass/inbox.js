// The inbox page's own controls: opening a reply, unfolding an agent, the selection, and the note of what was done.

import { expectText, finishWith, isField } from "./aim.js";
import { refresh } from "./live.js";
import "./snooze.js";

const OUTCOME_SHOWS_MS = 15_000;
const KEYS_BEFORE_TEXT = ["r", "n", "h"]; // Reply, deny and hand over.

let outcomeTimer;

const boxes = (which = "") => [...document.querySelectorAll(`[data-select]${which}`)];

function openReply(form) {
  form.dataset.opened = "";
  form.querySelector("textarea").focus();
}

function toggleFold(agent) {
  const address = new URL(location);
  const { searchParams } = address;
  searchParams.has("unfold", agent) ? searchParams.delete("unfold", agent) : searchParams.append("unfold", agent);
  history.replaceState(null, "", address);
  refresh();
}

document.addEventListener("click", ({ target }) => {
  const { opens, unfold, selectAll } = target.closest("button")?.dataset ?? {};
  if (opens) openReply(document.getElementById(opens));
  if (unfold) toggleFold(unfold);
  if (selectAll) for (const box of boxes()) box.checked = selectAll === "true";
});

// A reply closes only on Escape. Closing it whenever it lost the focus would move other items under a click.
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") delete target.closest("[data-item]")?.querySelector(".reply")?.dataset.opened;
});

// Text follows these keys, and must not act if they found no field, as when their item has just changed or gone.
document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  const foundNoField = !isField(target) && !isField(document.activeElement);
  if (KEYS_BEFORE_TEXT.includes(key) && !ctrlKey && !metaKey && foundNoField) expectText();
});

// A reply that showed only because it held a draft must not vanish when that is erased or sent.
document.addEventListener("focusin", ({ target }) => target.form?.matches(".reply") && (target.form.dataset.opened = ""));

document.addEventListener("htmx:beforeSend", ({ target: button, detail: { target: output, xhr } }) => {
  if (output.id !== "outcome") return;
  clearTimeout(outcomeTimer);
  outcomeTimer = setTimeout(() => output.replaceChildren(), OUTCOME_SHOWS_MS);
  const sent = button.closest("#selection") ? boxes(":checked") : [];
  xhr.addEventListener("load", () => {
    for (const box of xhr.status === 200 ? sent : []) {
      box.checked = false;
      finishWith(box.closest("[data-item]"));
    }
  });
});
