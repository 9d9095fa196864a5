// Asks until when to snooze, and then sends the request of the button that was pressed. Times are the person's own.

import { localTime } from "./times.js";

const MORNING_HOUR = 9;
const NIGHT_ENDS_HOUR = 5;

const dialog = document.getElementById("snooze");
const presets = [...dialog.querySelectorAll(".times button")];
const custom = dialog.querySelector("input");
let pressed = null;

const inHours = (hours) => new Date(Date.now() + hours * 60 * 60 * 1000);
const morningIn = (days, now) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, MORNING_HOUR);
const TIMES = {
  hour: () => inHours(1),
  later: () => inHours(4),
  morning: (now) => morningIn(now.getHours() < NIGHT_ENDS_HOUR ? 0 : 1, now),
  monday: (now) => morningIn((8 - now.getDay()) % 7 || 7, now),
};

function open(button) {
  pressed = button;
  const title = button.closest("[data-item]")?.querySelector(".about").textContent;
  const selected = document.querySelectorAll("[data-select]:checked").length;
  dialog.querySelector("h2").textContent = title ? `Snooze “${title}”` : `Snooze the ${selected} selected`;
  for (const preset of presets) {
    const moment = TIMES[preset.value](new Date());
    Object.assign(preset.querySelector("time"), { dateTime: moment.toISOString(), textContent: localTime(moment) });
  }
  dialog.showModal();
}

// If the item has left meanwhile, its button is off the page and sends nothing.
function snoozeUntil(until) {
  dialog.close();
  if (pressed.isConnected) htmx.trigger(pressed, "snooze", { until });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-snooze]")) open(button);
  else if (presets.includes(button)) snoozeUntil(button.querySelector("time").dateTime);
  else if (button?.matches("#snooze [value=cancel]")) dialog.close();
});

dialog.addEventListener("submit", () => snoozeUntil(new Date(custom.value).toISOString()));

dialog.addEventListener("keydown", (event) => {
  const preset = event.target !== custom && presets[event.key - 1];
  if (!preset) return;
  event.preventDefault();
  preset.click();
});

document.addEventListener("htmx:configRequest", ({ detail: { parameters, triggeringEvent } }) => {
  if (triggeringEvent?.type === "snooze") parameters.until = triggeringEvent.detail.until;
});
