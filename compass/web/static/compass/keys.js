// Keyboard shortcuts. base.html loads this module, and it imports the others.

import { expectText, focusedItem, hasJustChanged, isField } from "./aim.js";
import "./confirm.js";
import "./forms.js";
import { openSearch } from "./search.js";

const touchScreen = matchMedia("(pointer: coarse)");
const items = () => [...document.querySelectorAll("main [data-item]")];
let afterG = false;

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey || event.defaultPrevented) return;
  if (acts(event) && (event.repeat || hasJustChanged(focusedItem()))) return event.preventDefault();
  const command = event.ctrlKey || event.metaKey ? withModifier(event) : isField(event.target) ? inField(event) : outsideFields(event);
  afterG = event.key === "g" && !isField(event.target);
  if (!command) return;
  event.preventDefault();
  command();
});

// Whether the key would pick, press or send something in an item, as opposed to writing or moving.
function acts(event) {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey;
  if (!focusedItem()) return false;
  if (key === "Enter") return modified || !target.matches("textarea") || entersAnswer(event);
  return !modified && !isField(target) && (/^[\d ]$/.test(key) || Boolean(controlFor(key)));
}

// The control that has this key as its `data-key`: in the chosen item, or else on the page outside any item.
function controlFor(key) {
  const keyed = [...document.querySelectorAll("main [data-key]")].filter((each) => each.dataset.key === key);
  return [focusedItem(), null].map((item) => keyed.find((each) => each.closest("[data-item]") === item)).find(Boolean);
}

// A phone's keyboard has no Shift-Enter, so there Return makes a new line.
function entersAnswer({ key, shiftKey, target }) {
  return key === "Enter" && !shiftKey && !touchScreen.matches && target.form?.matches("[data-answer]");
}

function withModifier({ key, target }) {
  if (key === "k") return openSearch;
  if (key === "Enter" && target.form) return () => target.form.requestSubmit();
}

function inField(event) {
  const { key, target } = event;
  if (entersAnswer(event)) return () => advance(target.closest("fieldset"));
  if (key === "Escape" && !target.closest("dialog")) return () => leave(target);
}

function outsideFields({ key, target }) {
  const item = focusedItem();
  const form = item?.querySelector("[data-answer]");
  const question = target.closest("fieldset") ?? form?.querySelector("fieldset");
  const link = afterG && [...document.querySelectorAll("a[data-shortcut]")].find((each) => each.dataset.shortcut === key);
  if (link) return () => location.assign(link.href);
  if (key === "/") return openSearch;
  if (key === "?") return () => document.getElementById("keys").showModal();
  if (controlFor(key)) return () => press(controlFor(key));
  if (key === "Escape" && target.closest(".menu[open]")) return () => leave(target);
  if (key === "j" || key === "k") return () => move(key === "j" ? 1 : -1);
  if (form && /^\d$/.test(key)) return () => pick(question, (Number(key) + 9) % 10);
  if (key === "t") return () => write(question);
  if (key !== "Enter" || !item || target.matches("a, button, summary")) return;
  if (form) return () => advance(question);
  return () => item.querySelector("a[data-open], [data-open] a")?.click();
}

function press(control) {
  if (isField(control)) control.focus();
  else control.click();
}

function leave(element) {
  const menu = element.closest(".menu");
  if (menu) menu.open = false;
  (menu?.querySelector("summary") ?? focusedItem())?.focus();
  if (document.activeElement === element) element.blur();
}

function move(step) {
  const all = items();
  all[Math.max(0, all.indexOf(focusedItem()) + step)]?.focus();
}

function pick(question, index) {
  const option = question.querySelectorAll("input")[index];
  if (!option) return;
  option.checked = !option.checked;
  option.focus();
  option.dispatchEvent(new Event("input", { bubbles: true }));
}

// Text follows `t` even if the ask has just gone.
function write(question) {
  expectText();
  question?.querySelector("textarea").focus();
}

// Enter goes on to the next question, and after the last one sends the answer.
function advance(question) {
  const next = question.nextElementSibling;
  if (next.matches("fieldset")) return next.querySelector("input, textarea").focus();
  const item = focusedItem();
  const given = [...new FormData(question.form).values()].some((value) => value.trim());
  question.form.requestSubmit();
  if (given) (item.nextElementSibling ?? item).focus(); // At once, so that the next keys cannot land on this ask.
}
