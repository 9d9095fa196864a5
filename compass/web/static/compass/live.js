// Keeps the page up to date: on any event from the socket, it fetches the page again. A burst of events causes one fetch.

import { aimedItems, changeSteadily, isTyping, wasWrittenIn } from "./aim.js";
import { draftedItems, restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";
import { localiseTimes } from "./times.js";

const BETWEEN_FETCHES_MS = 500;
const REFRESH_MS = 60_000;
const SILENCE_MS = 40_000; // The server pings every 25 s.
const LONGEST_RETRY_MS = 5_000;
const NEW_COOKIE_MS = 1_000;
const CREDENTIAL_ENDED = 4401;
const MOST_LAST_SEEN = 12; // Proxies commonly refuse a header of over 8 kB.

const page = document.getElementById("page");
const offline = document.getElementById("offline");
let fetching = false;
let outdated = false;
let aimed = [];
let sought = [];
let latest = {};

export async function refresh() {
  outdated = true;
  if (fetching) return;
  fetching = true;
  while (outdated) {
    outdated = false;
    const pause = new Promise((resolve) => setTimeout(resolve, BETWEEN_FETCHES_MS));
    await fetchPage().catch(() => (offline.hidden = false));
    await pause;
  }
  fetching = false;
}

// Has the page fetched with this item on it, wherever it is listed, and then calls `arrived`, even if the item is gone.
export function seek(id, arrived) {
  sought = [{ id, arrived }];
  refresh();
}

// The items that the server is asked to render even if their cause is gone. An ask is kept for the pointer or the focus
// alone, since it can say who answered it. Any other item is kept only once the person has begun to write in it.
function itemsToKeep() {
  const aimed = aimedItems().filter((item) => item.dataset.keep && (!item.dataset.lastSeen || wasWrittenIn(item)));
  const all = [...aimed.map((item) => item.dataset), ...draftedItems()];
  return new Map(all.map(({ keep, lastSeen }) => [keep, lastSeen]));
}

function keepHeaders(kept, seeking) {
  return {
    "Compass-Keep": [...kept].flatMap(([id, lastSeen]) => (lastSeen ? [] : id)).join(),
    "Compass-Last-Seen": [...kept.values()].filter(Boolean).slice(0, MOST_LAST_SEEN).join(),
    "Compass-Aim": [...seeking, ...aimedItems().filter((item) => item.dataset.keep)].map(({ id }) => id).join(),
  };
}

async function fetchPage() {
  const address = location.pathname + location.search;
  const kept = itemsToKeep();
  const seeking = sought;
  const unless = latest.etag ? { "If-None-Match": latest.etag } : {};
  const response = await fetch(address, { headers: { "Compass-Refetch": "1", ...unless, ...keepHeaders(kept, seeking) }, signal: AbortSignal.timeout(15_000) });
  // Signed out, or no longer visible. Leaving waits for a pause, or the rest of a sentence would go to another page.
  if (response.redirected || response.status === 404) return isTyping() ? void (outdated = true) : location.reload();
  if (response.ok) latest = { etag: response.headers.get("ETag"), html: await response.text() };
  else if (response.status !== 304) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(latest.html, "text/html");
  // The person may have turned to an item while this answer, which lacks it, was on its way.
  const lacks = (id) => !kept.has(id) && !fresh.querySelector(`[data-keep="${id}"]`);
  if (address !== location.pathname + location.search || [...itemsToKeep().keys()].some(lacks)) return void (outdated = true);
  localiseTimes(fresh);
  document.title = fresh.title;
  document.dispatchEvent(new CustomEvent("page:fetched", { detail: fresh }));
  changeSteadily(() => {
    morph(page, fresh.getElementById("page"));
    restoreDrafts();
    document.dispatchEvent(new Event("page:updated"));
  });
  htmx.process(page);
  if (seeking === sought) sought.pop()?.arrived();
  offline.hidden = "live" in document.body.dataset;
}

function connect(retryMs) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + page.dataset.eventsUrl);
  let silence = setTimeout(reconnect, SILENCE_MS / 4);

  // Does not wait for the close event, which may never come for a connection that a proxy dropped.
  function reconnect() {
    clearTimeout(silence);
    socket.onmessage = socket.onclose = null;
    socket.close();
    delete document.body.dataset.live;
    offline.hidden = false;
    refresh();
    setTimeout(connect, retryMs, Math.min(retryMs * 2, LONGEST_RETRY_MS));
  }

  // Setting a password replaces this browser's session too. A request with the old cookie would delete the new one.
  socket.onclose = ({ code }) => (code === CREDENTIAL_ENDED ? setTimeout(reconnect, NEW_COOKIE_MS) : reconnect());
  socket.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(reconnect, SILENCE_MS);
    retryMs = 250;
    document.body.dataset.live = "";
    if (JSON.parse(data).type !== "ping") refresh();
  };
}

// An item that stayed only for the pointer or the focus can go once they have moved on.
for (const move of ["focusin", "pointermove", "click"]) {
  document.addEventListener(move, () => {
    const before = aimed;
    aimed = aimedItems();
    if (before.some((item) => item.matches("[data-held]") && !aimed.includes(item))) refresh();
  });
}

connect(250);
setInterval(refresh, REFRESH_MS);
