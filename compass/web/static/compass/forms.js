// Forms: clearing one after a success, showing a failure, filters, menus and Copy buttons. htmx does the posting.

import { finishWith } from "./aim.js";
import { discardDrafts, noteSent } from "./drafts.js";
import { refresh } from "./live.js";

// Listens on the form itself, because an update may take it off the page before its answer comes.
document.addEventListener("htmx:beforeSend", ({ target: form, detail: { xhr } }) => {
  const clearSent = noteSent(form);
  const item = form.closest("[data-item]");
  function done() {
    clearSent();
    if (item && form.matches("[data-settles]")) finishWith(item);
    if (form.matches("[data-closes-menu]")) form.closest("details").open = false;
    refresh();
  }
  form.addEventListener("done", done);
  xhr.addEventListener("loadend", () => form.removeEventListener("done", done));
});

document.addEventListener("click", ({ target }) => {
  const item = target.closest("[data-discard]")?.closest("[data-keep]");
  if (!item) return;
  discardDrafts(item);
  finishWith(item);
  refresh();
});

// htmx swaps in only a success. A failure is shown here, and leaves the fields as they were typed.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, ({ target, detail: { xhr, target: swapped } }) => {
    const problem = Object.assign(document.createElement("span"), { className: "problem" });
    problem.textContent = refusal(xhr) ?? "This did not reach Compass. Nothing you typed is lost; try again.";
    (swapped?.matches("output") ? swapped : target.querySelector("output"))?.replaceChildren(problem);
  });
}

// Compass refuses in JSON. Any other body is a proxy's error page.
function refusal(xhr) {
  if (xhr.getResponseHeader("Content-Type") === "application/json") return JSON.parse(xhr.responseText).detail;
}

// Changing a filter writes it into the page's address, and fetches the page for that address.
document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches("[data-filters]")) return;
  const address = new URL(location);
  for (const { name } of form.elements) address.searchParams.delete(name);
  for (const [name, value] of new FormData(form)) if (value) address.searchParams.append(name, value);
  history.replaceState(null, "", address);
  refresh();
});

document.addEventListener("submit", (event) => event.target.matches("[data-filters]") && event.preventDefault());

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("[data-copy]");
  if (!button) return;
  getSelection().selectAllChildren(button.previousElementSibling);
  // The clipboard API is missing on a plain http address, which is how a server on the office network is reached.
  if (document.execCommand("copy")) button.textContent = "Copied";
});
