// Shows times in the person's own time zone, which only the browser knows.

const DAY_MS = 24 * 60 * 60 * 1000;
const CLOCK = { hour: "numeric", minute: "2-digit" };

// Names the day only as far as it is needed: not today, by weekday within a week, and else by date.
export function localTime(moment) {
  const now = new Date();
  const days = Math.abs(moment - now) / DAY_MS;
  const date = { month: "short", day: "numeric", year: days > 300 ? "numeric" : undefined };
  const day = moment.toDateString() === now.toDateString() ? {} : days < 6 ? { weekday: "short" } : date;
  return moment.toLocaleString([], { ...day, ...CLOCK });
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[data-local]")) time.textContent = localTime(new Date(time.dateTime));
}

// The server needs it to tell where today begins.
const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
document.cookie = `compass_tz=${zone}; path=/; max-age=31536000; samesite=lax`;

document.addEventListener("htmx:afterSwap", ({ target }) => localiseTimes(target));
localiseTimes(document);
