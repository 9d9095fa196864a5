// Keyboard shortcuts. base.html loads this module, and it imports the others.

import { expectText, focusedItem, hasJustChanged, isField } from "./aim.js";
import "./attendance.js";
import "./confirm.js";
import "./forms.js";
import "./options.js";
import "./order.js";
import "./push_owner.js";
import { openSearch } from "./search.js";

const touchScreen = matchMedia("(pointer: coarse)");
const items = () => [...document.querySelectorAll("main [data-item]")];
const showKeys = () => document.getElementById("keys").showModal();
let afterG = false;
let upToChosen = []; // The item that was chosen last, and those that were before it then.

document.addEventListener("focusin", () => {
  if (focusedItem()) upToChosen = items().slice(0, items().indexOf(focusedItem()) + 1);
});

document.addEventListener("click", ({ target }) => target.closest("[data-show-keys]") && showKeys());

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
  if (key === "Enter") return modified || !target.matches("textarea") || enterSends(event);
  return !modified && !isField(target) && (/^[\d ]$/.test(key) || Boolean(controlFor(key)));
}

// The shown control that has this key as its `data-key`: in a bar for a selection, in the chosen item, or outside any item.
function controlFor(key) {
  const keyed = [...document.querySelectorAll("main [data-key]")].filter((each) => each.dataset.key === key);
  const within = (item) => keyed.filter((each) => each.closest("[data-item]") === item);
  const onPage = within(null).filter((each) => each.checkVisibility());
  return onPage.find((each) => each.closest("[data-keys-first]")) ?? (focusedItem() && within(focusedItem())[0]) ?? onPage[0];
}

// A phone's keyboard has no Shift-Enter, so there Return makes a new line.
function enterSends({ key, shiftKey, target }) {
  return key === "Enter" && !shiftKey && !touchScreen.matches && target.form?.matches("[data-answer], [data-enter-sends]");
}

function withModifier({ key, target }) {
  if (key === "k") return openSearch;
  if (key === "Enter" && target.form) return () => target.form.requestSubmit();
}

function inField(event) {
  const { key, target } = event;
  if (enterSends(event)) return () => (target.form.matches("[data-answer]") ? advance(target.closest("fieldset")) : target.form.requestSubmit());
  if (key === "Escape" && !target.closest("dialog")) return () => leave(target);
}

function outsideFields({ key, target }) {
  const item = focusedItem();
  const form = item?.querySelector("[data-answer]");
  const question = target.closest("fieldset") ?? form?.querySelector("fieldset");
  const link = afterG && [...document.querySelectorAll("a[data-shortcut]")].find((each) => each.dataset.shortcut === key);
  if (link) return () => location.assign(link.href);
  if (key === "/") return openSearch;
  if (key === "?") return showKeys;
  if (key === "Escape" && target.closest(".menu[open]")) return () => leave(target);
  if (controlFor(key)) return () => press(controlFor(key));
  if (key === "j" || key === "k") return () => move(key === "j" ? 1 : -1);
  if (form && /^\d$/.test(key)) return () => pick(question, (Number(key) + 9) % 10);
  if (key === "t") return () => write(question);
  if (key !== "Enter" || !item || target.matches("a, button, summary")) return;
  if (form) return () => advance(question);
  return () => item.querySelector(":is(a, button)[data-open], [data-open] a")?.click();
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

// Once the chosen item has left, `j` goes to the one that took its place, and `k` to the one before it.
function move(step) {
  const all = items();
  if (focusedItem()) return all[Math.max(0, all.indexOf(focusedItem()) + step)]?.focus();
  const last = upToChosen.findLast((item) => item.isConnected);
  const next = step > 0 && last !== upToChosen.at(-1) && all[all.indexOf(last) + 1];
  (next || last || all[0])?.focus();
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
  const following = items().slice(items().indexOf(item) + 1).find((each) => !each.matches(".fold"));
  // At once, so that the next keys cannot land on this ask. It steps over a line that only folds other items.
  if (given) (following ?? item).focus();
}
