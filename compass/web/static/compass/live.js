// Keeps the page up to date: on any event from the socket, it fetches the page again. A burst of events causes one fetch.

import { aimedItems, changeSteadily, isTyping } from "./aim.js";
import { draftedItems, restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";

const BETWEEN_FETCHES_MS = 500;
const REFRESH_MS = 60_000;
const SILENCE_MS = 40_000; // The server pings every 25 s.
const LONGEST_RETRY_MS = 5_000;
const NEW_COOKIE_MS = 1_000;
const CREDENTIAL_ENDED = 4401;

const page = document.getElementById("page");
const offline = document.getElementById("offline");
let fetching = false;
let outdated = false;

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

// The items that the server is asked to render even if they no longer belong on the page.
const itemsToKeep = () => [...new Set([...aimedItems().flatMap((item) => item.dataset.keep ?? []), ...draftedItems()])];

async function fetchPage() {
  const address = location.pathname + location.search;
  const kept = itemsToKeep();
  const response = await fetch(address, { headers: { "Compass-Keep": kept.join() }, signal: AbortSignal.timeout(15_000) });
  // Signed out, or no longer visible. Leaving waits for a pause, or the rest of a sentence would go to another page.
  if (response.redirected || response.status === 404) return isTyping() ? void (outdated = true) : location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // The person may have turned to an item while this answer, which lacks it, was on its way.
  const lacks = (id) => !kept.includes(id) && !fresh.querySelector(`[data-keep="${id}"]`);
  if (address !== location.pathname + location.search || itemsToKeep().some(lacks)) return void (outdated = true);
  document.title = fresh.title;
  changeSteadily(() => {
    morph(page, fresh.getElementById("page"));
    restoreDrafts();
  });
  htmx.process(page);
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

connect(250);
setInterval(refresh, REFRESH_MS);
