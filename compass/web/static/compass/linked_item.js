// Opens the inbox item that the address names after its `#`, as a notification's link does.
// By now the item may be folded, resting, far down the list, newer than this page, or gone.

import { seek } from "./live.js";

const ITEM_ID = /^[a-z_]+-[0-9a-f-]+$/;

function show(id) {
  const item = document.getElementById(id);
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "start" });
  return item;
}

function followLink() {
  const id = location.hash.slice(1);
  if (!ITEM_ID.test(id)) return;
  // Or a reload would look for it again, and a second notification of it would not change the address.
  history.replaceState(null, "", location.pathname + location.search);
  const outcome = document.getElementById("outcome");
  outcome.replaceChildren();
  if (!show(id)) seek(id, () => show(id) || outcome.replaceChildren("That item no longer waits on you."));
}

addEventListener("hashchange", followLink);
followLink();
