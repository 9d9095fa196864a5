// A click on an option that is already chosen clears it, which a radio button never does by itself.

let unchanged = null;

// The browser tells only of a change, and does so after the click.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".option [type=radio]")) return;
  unchanged = target;
  setTimeout(() => {
    if (unchanged !== target) return;
    target.checked = false;
    target.dispatchEvent(new Event("input", { bubbles: true }));
  });
});

document.addEventListener("input", () => (unchanged = null));
