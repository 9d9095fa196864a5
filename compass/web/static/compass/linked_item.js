// Opens the inbox item that the address names after its `#`, as a notification's link does.
// By now the item may be folded, resting, far down the list, newer than this page, or gone.

import { seek } from "./live.js";

const ITEM_ID = /^[a-z_]+-[0-9a-f-]+$/;
const NOTE_SHOWS_MS = 15_000;

const gone = new Text("The item that you came for no longer waits on you.");

function show(id) {
  const item = document.getElementById(id);
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "start" });
  return item;
}

function sayItIsGone() {
  document.getElementById("outcome").replaceChildren(gone);
  setTimeout(() => gone.remove(), NOTE_SHOWS_MS);
}

function followLink() {
  const id = location.hash.slice(1);
  if (!ITEM_ID.test(id)) return;
  // Or a reload would look for it again, and a second notification of it would not change the address.
  history.replaceState(null, "", location.pathname + location.search);
  gone.remove();
  if (!show(id)) seek(id, () => show(id) || sayItIsGone());
}

addEventListener("hashchange", followLink);
followLink();
