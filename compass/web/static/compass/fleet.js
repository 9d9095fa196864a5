// The selection on Fleet. It is a set of handles, which the checkboxes only show, so no update can change whom it means.

const NAMED_AT_MOST = 12;
const KEY = `selection ${document.getElementById("page").dataset.user} ${new URLSearchParams(location.search).has("dormant")}`;

const selected = new Set(JSON.parse(sessionStorage.getItem(KEY)));
const bar = document.getElementById("selected");
const boxes = () => [...document.querySelectorAll("[data-selects]")];
const counted = (count) => `${count} agent${count === 1 ? "" : "s"}`;
let lastClicked = null;

function show() {
  const shown = new Set(boxes().map((box) => box.value));
  // Where the page lists every agent, one that is missing has been retired, become dormant or changed hands.
  if (bar.hasAttribute("data-lists-all")) for (const handle of selected) if (!shown.has(handle)) selected.delete(handle);
  const handles = [...selected].sort();
  const elsewhere = handles.filter((handle) => !shown.has(handle)).length;
  sessionStorage.setItem(KEY, JSON.stringify(handles));

  for (const box of boxes()) box.checked = selected.has(box.value);
  const all = document.getElementById("select-all");
  const ticked = handles.length - elsewhere;
  if (all) Object.assign(all, { checked: ticked > 0 && ticked === shown.size, indeterminate: ticked > 0 && ticked < shown.size });

  bar.hidden = !handles.length && !bar.querySelector("output:not(:empty)");
  for (const field of bar.querySelectorAll("[name=agents]")) field.value = handles.join(" ");
  for (const controls of bar.querySelectorAll("fieldset")) controls.disabled = !handles.length;
  setText("selection-count", handles.length ? `${handles.length} selected${elsewhere ? `, ${elsewhere} not shown` : ""}` : "");
  document.getElementById("retire").dataset.confirm = question(handles);
}

function setText(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}

function question(handles) {
  const named = handles.slice(0, NAMED_AT_MOST).map((handle) => `@${handle}`).join(", ");
  const rest = handles.length > NAMED_AT_MOST ? ` and ${handles.length - NAMED_AT_MOST} more` : "";
  return `Retire ${counted(handles.length)}? The tokens of ${named}${rest} will stop working, and their open asks will be withdrawn.`;
}

function select(handles, wanted) {
  for (const handle of handles) wanted ? selected.add(handle) : selected.delete(handle);
  for (const output of bar.querySelectorAll("output")) output.replaceChildren();
  show();
}

// With Shift, a click also covers the rows between it and the click before.
function clickedHandles(box, shiftKey) {
  const handles = boxes().map((each) => each.value);
  const ends = [handles.indexOf(box.value), handles.indexOf(lastClicked)];
  lastClicked = box.value;
  return shiftKey && ends[1] >= 0 ? handles.slice(Math.min(...ends), Math.max(...ends) + 1) : [box.value];
}

document.addEventListener("click", ({ target, shiftKey }) => {
  if (target.matches("[data-selects]")) select(clickedHandles(target, shiftKey), target.checked);
  if (target.matches("#select-all")) select(boxes().map((box) => box.value), target.checked);
  if (target.closest("#clear-selection")) select([...selected], false);
});

// Captures, so that the first Escape clears the selection and only the next one leaves the list.
document.addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Escape" || bar.hidden || event.target.matches("select, dialog *, input:not([type=checkbox])")) return;
    event.preventDefault();
    select([...selected], false);
  },
  { capture: true },
);

// Only what was sent leaves the selection. More may have been ticked while the answer was on its way.
let sent = [];
bar.addEventListener("htmx:beforeSend", () => (sent = [...selected]));
bar.addEventListener("done", () => select(sent, false));
bar.addEventListener("htmx:afterSettle", show);

document.addEventListener("page:updated", show);
show();
