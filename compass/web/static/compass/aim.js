// Sees to it that a key or a click reaches only the item that the person chose, however the page changes meanwhile.

const SETTLING_MS = 500;
const TYPING_PAUSE_MS = 2_000;
const ITEMS = "main :is([data-item], .list > li)";
const HELD_IN_PLACE = ":has(form), [data-steady] > *";

const pausedNotice = document.getElementById("paused");
const changedAt = new WeakMap();
const settlingTimers = new WeakMap();
const finished = new WeakSet();
const writtenIn = new WeakSet();
let pointer = null; // The last event of a mouse that is in the window.
let pointerUsedLast = false;
let writing = false; // Stays true when a field disappears, since the browser then moves the focus without an event.
let typedAt = -Infinity;

export const isField = (element) => element.matches("textarea, select, input:not([type=radio], [type=checkbox]), dialog *");
export const focusedItem = () => document.activeElement.closest("[data-item]");
export const isTyping = () => performance.now() - typedAt < TYPING_PAUSE_MS;
export const wasWrittenIn = (item) => writtenIn.has(item);
export const hasJustChanged = (item) => performance.now() - changedAt.get(item) < SETTLING_MS;

// The items under the pointer and the focus, the one that was used last first.
export function aimedItems() {
  const both = [document.activeElement.closest(ITEMS), pointer && itemAt(pointer)];
  return (pointerUsedLast ? both.reverse() : both).filter((item) => item && !finished.has(item));
}

// Lets an item leave although it has the pointer or the focus, because the person has dealt with it.
export function finishWith(item) {
  finished.add(item);
}

// Takes the next keys for text, even if no field gets them, until the person clicks or presses Escape or Tab.
export function expectText(expected = true) {
  writing = expected;
  pausedNotice.hidden = true;
}

// Runs a change to the page. The aimed item keeps its place on the screen, and what is new or has moved settles first.
export function changeSteadily(change) {
  const before = new Map([...document.querySelectorAll(ITEMS)].map((item) => [item, describe(item)]));
  const aimed = aimedItems().filter((item) => item.matches(HELD_IN_PLACE) && isOnScreen(item));
  const pointed = pointerUsedLast && pointer && itemAt(pointer);
  const focused = focusedItem();

  change();
  document.body.style.cssText = "";
  if (focused?.isConnected && !focusedItem() && !writing) focused.focus({ preventScroll: true });
  const held = aimed.find((item) => item.isConnected);
  if (held) holdAt(held, before.get(held).top, held === pointed);

  for (const [item, now] of [...document.querySelectorAll(ITEMS)].map((each) => [each, describe(each)])) {
    const was = before.get(item);
    const changed = was?.words !== now.words;
    if (changed) changedAt.set(item, performance.now());
    if (changed || Math.hypot(was.top - now.top, was.left - now.left) > 2) ignoreClicksOn(item);
  }
}

// Only the words of an item with a form count, or a busy agent's row could never be opened.
function describe(item) {
  const { top, left } = item.getBoundingClientRect();
  return { top, left, words: item.querySelector("form") ? wordsOf(item) : "" };
}

// What an item says, without its ages.
export function wordsOf(item) {
  return [...item.querySelectorAll("time")].reduce((text, age) => text.replace(age.textContent, ""), item.textContent);
}

// Scrolls the item back to `top`. With `makeRoom`, empty space stands in where the page cannot scroll that far.
function holdAt(item, top, makeRoom) {
  const drift = () => item.getBoundingClientRect().top - top;
  const box = item.closest("[role=log]");
  if (box) return void (box.scrollTop += drift());
  if (makeRoom && scrollY + drift() > 0) document.body.style.minHeight = `${scrollY + drift() + innerHeight}px`;
  scrollBy(0, drift());
  if (makeRoom && drift() < -1) document.body.style.setProperty("--room", `${-drift()}px`);
}

export function ignoreClicksOn(item) {
  item.dataset.settling = "";
  clearTimeout(settlingTimers.get(item));
  settlingTimers.set(item, setTimeout(() => delete item.dataset.settling, SETTLING_MS));
}

function isOnScreen(item) {
  const { top, bottom } = item.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// A settling item takes no pointer events, so it is found by its place inside the element that took them.
function itemAt({ clientX: x, clientY: y }) {
  const hit = document.elementFromPoint(x, y);
  const covers = ({ left, right, top, bottom }) => left <= x && x < right && top <= y && y < bottom;
  const settling = [...(hit?.querySelectorAll("[data-settling]") ?? [])];
  return hit?.closest(ITEMS) ?? settling.find((item) => covers(item.getBoundingClientRect()));
}

function trackPointer(event) {
  pointer = event.type === "pointermove" && event.pointerType !== "touch" ? event : null;
  pointerUsedLast = true;
  if (document.body.style.length && !(pointer && itemAt(pointer))) changeSteadily(() => {}); // Gives the room back.
}

document.addEventListener("pointermove", trackPointer);
document.documentElement.addEventListener("pointerleave", trackPointer);
document.addEventListener("focusin", ({ target }) => expectText(isField(target) && !target.closest("dialog")));
document.addEventListener("focusin", ({ target }) => {
  const item = target.closest(ITEMS);
  if (item && isField(target)) writtenIn.add(item);
  finished.delete(item); // The person has come back to it.
});
document.addEventListener("input", () => (typedAt = performance.now()));

// An ignored click may have been meant for a field, so what is typed after it must not act anywhere.
document.addEventListener("mousedown", (event) => {
  const ignored = Boolean(itemAt(event)?.matches("[data-settling]"));
  if (ignored) {
    event.preventDefault();
    document.activeElement.blur();
  }
  expectText(ignored);
});

// Runs before the shortcuts, which leave a prevented key alone.
document.addEventListener(
  "keydown",
  (event) => {
    const { key, target } = event;
    pointerUsedLast = false;
    if (key === "Escape" || key === "Tab") return expectText(false);
    if (isField(target)) return expectText(!target.closest("dialog"));
    if (!writing || event.ctrlKey || event.metaKey || event.altKey || (key.length > 1 && key !== "Enter")) return;
    event.preventDefault();
    pausedNotice.hidden = false;
  },
  { capture: true },
);
