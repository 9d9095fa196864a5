// Tells the server that the person is at the page, at most once a minute. Only their own input counts: a tab that is
// left open keeps fetching itself, and that must not end an absence.

const BETWEEN_REPORTS_MS = 60_000;

const page = document.getElementById("page");
let reportedAt = 0; // By the wall clock, since the page's own stands still while the machine sleeps.

function report(event) {
  const stoodStill = event.type === "pointermove" && !event.movementX && !event.movementY;
  if (stoodStill || Date.now() - reportedAt < BETWEEN_REPORTS_MS) return;
  reportedAt = Date.now();
  fetch(page.dataset.attendanceUrl, {
    method: "POST",
    headers: JSON.parse(page.getAttribute("hx-headers")),
    body: new URLSearchParams({ in_the_inbox: Boolean(document.querySelector("[data-sums-up-absence]")) }),
    redirect: "manual",
    keepalive: true,
  }).catch(() => {}); // live.js already says when the server is out of reach.
}

for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) document.addEventListener(type, report, { capture: true, passive: true });
