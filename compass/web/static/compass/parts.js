// Fills each `data-part` element from the address in that attribute, and again whenever an update of the page changes it.
// A part in a closed <details> waits until that is opened.

import { changeSteadily } from "./aim.js";
import { morph } from "./morph.js";

const asked = new WeakMap();
const filled = new WeakSet();

// `addressOf(part)` may add to a part's address, or give nothing if it is not wanted yet. `onFilled` follows each change.
export function keepPartsFilled(addressOf, onFilled) {
  function fillAll() {
    for (const part of document.querySelectorAll("[data-part]:not([data-part=''], details:not([open]) *)")) {
      const address = addressOf(part);
      if (address && asked.get(part) !== address) fill(part, address).then(fillAll).then(onFilled);
    }
  }
  const page = document.getElementById("page");
  new MutationObserver(fillAll).observe(page, { subtree: true, childList: true, attributeFilter: ["data-part", "open"] });
  page.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-retry]")) return;
    asked.delete(target.closest("[data-part]"));
    target.parentElement.replaceChildren("Trying again…");
  });
  fillAll();
}

async function fill(part, address) {
  asked.set(part, address);
  const fresh = await read(address).catch((error) => error);
  if (asked.get(part) !== address) return; // A later request is under way.
  part.querySelector(":scope > .failed")?.remove();
  if (fresh instanceof Error) return filled.has(part) ? part.append(failure(fresh)) : part.replaceChildren(failure(fresh));
  if (filled.has(part)) changeSteadily(() => morph(part.firstElementChild, fresh));
  else part.replaceChildren(fresh);
  filled.add(part);
  for (const form of part.querySelectorAll("form")) htmx.process(form);
}

export async function read(address) {
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (response?.headers.get("Content-Type") === "application/json") throw new Error((await response.json()).detail);
  if (!response?.ok) throw new Error("Compass could not be reached.");
  return Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content.firstElementChild;
}

function failure({ message }) {
  const retry = Object.assign(document.createElement("button"), { type: "button", className: "button small", textContent: "Try again" });
  retry.dataset.retry = "";
  const notice = Object.assign(document.createElement("p"), { className: "pending failed" });
  notice.append(message, " ", retry);
  return notice;
}
