// The search box: arrow keys choose a result while the focus stays in the field.

const dialog = document.getElementById("search");
const field = dialog.querySelector("input");
const results = document.getElementById("results");
let answered = ""; // The query that the results are for.
let entered = false;

export function openSearch() {
  dialog.showModal();
  field.select();
}

function choose(step) {
  const options = [...results.querySelectorAll("a")];
  const chosen = options.at((options.findIndex((each) => each.ariaSelected === "true") + step) % options.length);
  for (const option of options) option.ariaSelected = option === chosen;
  field.setAttribute("aria-activedescendant", chosen?.id ?? "");
  chosen?.scrollIntoView({ block: "nearest" });
}

// Enter can come before the results of what was typed, and then waits for them.
function follow() {
  if (!entered || answered !== field.value) return;
  entered = false;
  results.querySelector("[aria-selected=true]")?.click();
}

results.addEventListener("htmx:afterSwap", ({ detail }) => {
  answered = detail.requestConfig.parameters.q;
  choose(1);
  follow();
});
results.addEventListener("click", () => dialog.close());

field.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  entered = event.key === "Enter" && !event.isComposing;
  if (step || entered) event.preventDefault();
  if (step) choose(step);
  follow();
});

document.addEventListener("click", ({ target }) => target.closest("[data-search]") && openSearch());
