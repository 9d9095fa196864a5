// Keyboard shortcuts. base.html loads this module, and it imports the others.

import "./forms.js";
import { openSearch } from "./search.js";

const items = () => [...document.querySelectorAll("main [data-item]")];
const currentItem = () => document.activeElement.closest("[data-item]");
let afterG = false;

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey || event.defaultPrevented) return;
  const command = event.ctrlKey || event.metaKey ? withModifier(event) : typing(event.target) ? inField(event) : outsideFields(event);
  afterG = event.key === "g" && !typing(event.target);
  if (!command) return;
  event.preventDefault();
  command();
});

function typing(element) {
  return element.matches("textarea, select, input:not([type=radio], [type=checkbox]), dialog *");
}

function withModifier({ key, target }) {
  if (key === "k") return openSearch;
  if (key === "Enter" && target.form) return () => target.form.requestSubmit();
}

function inField({ key, shiftKey, target }) {
  if (key === "Enter" && !shiftKey && target.form?.matches("[data-answer]")) return () => advance(target.closest("fieldset"));
  if (key === "Escape" && !target.closest("dialog")) return () => leave(target);
}

function outsideFields({ key, target }) {
  const item = currentItem();
  const form = (item ?? items()[0])?.querySelector("[data-answer]:has(fieldset:enabled)");
  const question = target.closest("fieldset") ?? form?.querySelector("fieldset");
  const link = afterG && [...document.querySelectorAll("a[data-shortcut]")].find((each) => each.dataset.shortcut === key);
  if (link) return () => location.assign(link.href);
  if (key === "/") return openSearch;
  if (key === "Escape" && target.closest(".menu[open]")) return () => leave(target);
  if (key === "j" || key === "k") return () => move(key === "j" ? 1 : -1);
  if (form && /^\d$/.test(key)) return () => pick(question, (Number(key) + 9) % 10);
  if (form && key === "t") return () => question.querySelector("textarea").focus();
  if (key !== "Enter" || !item || target.matches("a, button, summary")) return;
  if (form) return () => advance(question);
  return () => item.querySelector("a[data-open], [data-open] a")?.click();
}

function leave(element) {
  const menu = element.closest(".menu");
  if (menu) menu.open = false;
  (menu?.querySelector("summary") ?? currentItem())?.focus();
  if (document.activeElement === element) element.blur();
}

function move(step) {
  const all = items();
  all[Math.max(0, all.indexOf(currentItem()) + step)]?.focus();
}

function pick(question, index) {
  const option = question.querySelectorAll("input")[index];
  if (!option) return;
  option.checked = !option.checked;
  option.focus();
}

// Enter goes on to the next question, and after the last one sends the answer.
function advance(question) {
  const next = question.nextElementSibling;
  if (next.matches("fieldset")) return next.querySelector("input, textarea").focus();
  const item = currentItem();
  const given = [...new FormData(question.form).values()].some((value) => value.trim());
  question.form.requestSubmit();
  if (given) item.nextElementSibling?.focus(); // At once, so that the next keys cannot land on this ask.
}

// If an update removes the focused item, the focus moves to the item that takes its position.
document.getElementById("page").addEventListener("morphing", () => {
  const item = currentItem();
  const place = items().indexOf(item);
  queueMicrotask(() => {
    if (item && !item.isConnected) (items()[place] ?? items().at(-1))?.focus({ preventScroll: true });
  });
});
