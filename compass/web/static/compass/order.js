// Holds the order of a list marked `data-holds-order` while the pointer or the focus is in it. Its items still change,
// new ones go to its end, and one that leaves gives way to an empty place of the same height.

import { aimedItems } from "./aim.js";
import { refresh } from "./live.js";

const ITEM = "[data-item]";

let pointer = null;
let shownFor = location.search;
let held = [];

function isInUse(list) {
  const { left, right, top, bottom } = list.getBoundingClientRect();
  const pointedAt = pointer && left <= pointer.x && pointer.x < right && top <= pointer.y && pointer.y < bottom;
  return pointedAt || list.contains(document.activeElement);
}

// Rewrites a fetched page so that it has this list's items where they are now.
function hold(list, fresh) {
  const wanted = fresh.getElementById(list.id);
  if (!wanted) return;
  const orderOf = (each) => [...each.querySelectorAll(`${ITEM}, .vacancy`)].map(({ id }) => id).join();
  const wantedOrder = orderOf(wanted);
  const aimed = aimedItems().filter((item) => list.contains(item));
  const copy = list.cloneNode(true);
  for (const place of copy.querySelectorAll(ITEM)) {
    const item = document.getElementById(place.id);
    const next = fresh.getElementById(place.id);
    const stays = wanted.contains(next) || (next && aimed.includes(item)); // Even if it now belongs in another list.
    place.replaceWith(stays ? next : vacancyFor(item));
  }
  for (const arrival of [...wanted.children].filter((child) => child.matches(`${ITEM}, :has(${ITEM})`))) {
    if (!arrival.matches(ITEM)) arrival.removeAttribute("id"); // Part of its group may be here already.
    copy.append(arrival);
  }
  copy.toggleAttribute("data-order-held", orderOf(copy) !== wantedOrder);
  if (copy.hasAttribute("data-order-held")) held.push(list);
  for (const element of [copy, ...copy.querySelectorAll("[data-steady]")]) element.removeAttribute("data-steady");
  wanted.replaceWith(copy);
  for (const item of aimed) item.parentElement.dataset.steady = ""; // Those above it may still grow or shrink.
}

// A lane that appeared or went would push the others sideways.
function holdLanes(inUse, fresh) {
  for (const { id, hidden } of document.querySelectorAll(".lane")) {
    const lane = fresh.getElementById(id);
    if (!lane || lane.hidden === hidden) continue;
    lane.hidden = hidden;
    lane.dataset.orderHeld = "";
    held = inUse;
  }
}

// It keeps none of the item's text, which the person may no longer be allowed to see.
function vacancyFor(item) {
  const vacancy = Object.assign(document.createElement(item.tagName), { id: `was-${item.id}`, className: "vacancy", ariaHidden: true });
  vacancy.style.height = `${item.getBoundingClientRect().height}px`;
  return vacancy;
}

function releaseUnused() {
  if (held.every(isInUse)) return;
  held = [];
  refresh();
}

function trackPointer({ type, pointerType, clientX: x, clientY: y }) {
  pointer = type === "pointermove" && pointerType !== "touch" ? { x, y } : null;
  releaseUnused();
}

document.addEventListener("page:fetched", ({ detail: fresh }) => {
  const refiltered = shownFor !== location.search;
  [shownFor, held] = [location.search, []];
  const inUse = refiltered ? [] : [...document.querySelectorAll("[data-holds-order]")].filter(isInUse);
  for (const list of inUse) hold(list, fresh);
  if (inUse.length) holdLanes(inUse, fresh);
});

document.addEventListener("pointermove", trackPointer);
document.documentElement.addEventListener("pointerleave", trackPointer);
document.addEventListener("focusout", () => setTimeout(releaseUnused)); // By then the focus has arrived.
document.addEventListener("scrollend", releaseUnused);
document.addEventListener("keydown", ({ key, target, defaultPrevented }) => {
  if (key === "Escape" && !defaultPrevented && target.closest("[data-holds-order]")) target.blur();
});
