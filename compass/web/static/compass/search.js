// The search box: arrow keys choose a result while the focus stays in the field.

const TYPING_PAUSE_MS = 80;
const FAILED = '<p role="option" aria-disabled="true" class="problem">Compass did not answer. Press Enter to try again.</p>';

const dialog = document.getElementById("search");
const field = dialog.querySelector("input");
const results = document.getElementById("results");
let latest = new AbortController();
let answered = null; // The query that the results are for.
let entered = false;
let widenedBy = {}; // What the person has asked to add to the results, until the box is next opened.
let pause;

export function openSearch() {
  entered = false;
  widenedBy = {};
  dialog.showModal();
  field.select();
  search();
}

// This uses fetch because each search cancels the one before it, which htmx would report as an error.
async function search() {
  clearTimeout(pause);
  latest.abort();
  const { signal } = (latest = new AbortController());
  const q = field.value;
  try {
    const response = await fetch(`${dialog.dataset.url}?${new URLSearchParams({ q, ...widenedBy })}`, { signal });
    if (response.redirected) return location.reload(); // Signed out.
    if (!response.ok) throw new Error(response.statusText);
    results.innerHTML = await response.text();
    answered = q;
  } catch {
    if (signal.aborted) return;
    results.innerHTML = FAILED;
    answered = null;
  }
  choose(1);
  follow();
}

function choose(step) {
  const options = [...results.querySelectorAll("a")];
  const chosen = options.at((options.findIndex((each) => each.ariaSelected === "true") + step) % options.length);
  for (const option of options) option.ariaSelected = option === chosen;
  field.setAttribute("aria-activedescendant", chosen?.id ?? "");
  chosen?.scrollIntoView({ block: "nearest" });
}

// Searches again with more results, or with dormant agents too, and goes to the first result that is new.
async function widen(how) {
  const addresses = () => [...results.querySelectorAll("a")].map(({ href }) => href);
  const before = new Set(addresses());
  widenedBy[how] = 1;
  await search();
  choose(Math.max(0, addresses().findIndex((address) => !before.has(address))));
}

// Opens the chosen result after Enter. If the results for the typed text have not arrived, it runs again when they do.
function follow() {
  if (!entered || !dialog.open || answered !== field.value) return;
  entered = false;
  results.querySelector("[aria-selected=true]")?.click();
}

field.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(search, TYPING_PAUSE_MS);
});
field.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  entered = event.key === "Enter" && !event.isComposing;
  if (step || entered) event.preventDefault();
  if (step) choose(step);
  if (entered && answered !== field.value) search();
  follow();
});

results.addEventListener("mousedown", (event) => event.preventDefault()); // The focus stays in the field.
results.addEventListener("click", ({ target }) => {
  const option = target.closest("a");
  if (option?.dataset.widens) widen(option.dataset.widens);
  else if (option) dialog.close();
});
document.addEventListener("click", ({ target }) => target.closest("[data-search]") && openSearch());
