// Settings > Notifications: turns on web push in this browser, or says why it cannot work here.

import { claimPush } from "./push_owner.js";

const form = document.getElementById("push");
let state;
let turningOn = false;

async function currentState() {
  if (!isSecureContext) return "insecure";
  // Only iOS has `standalone` and a touch screen, and it offers push only to a site on the Home Screen.
  if (!("PushManager" in window)) return navigator.standalone === false && navigator.maxTouchPoints ? "not-installed" : "unsupported";
  if (Notification.permission === "denied") return "denied";
  const registration = await navigator.serviceWorker.register(form.dataset.workerUrl);
  const subscription = await registration.pushManager.getSubscription();
  return subscription && (await digest(subscription.endpoint)) === form.dataset.endpointDigest ? "on" : "off";
}

async function digest(text) {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

function showState(root) {
  for (const part of root.querySelectorAll("#push [data-when]")) part.hidden = part.dataset.when !== state;
}

async function update() {
  state = await currentState().catch(() => "unsupported");
  showState(document);
}

function showProblem(text) {
  form.querySelector("output").replaceChildren(Object.assign(document.createElement("span"), { className: "problem", textContent: text }));
}

async function turnOn() {
  // Safari asks only if this comes straight from the click.
  const permission = await Notification.requestPermission();
  if (permission === "default") showProblem("The browser did not get your permission. Try again, and choose Allow.");
  if (permission !== "granted") return;
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe(); // It may have ended, or be for another key.
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: form.dataset.serverKey });
  const { endpoint, keys } = subscription.toJSON();
  claimPush();
  // forms.js shows a refusal.
  await htmx.ajax("POST", form.action, { source: form, values: { endpoint, ...keys } }).catch(() => {});
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (turningOn) return;
  turningOn = true;
  await turnOn().catch(({ message }) => showProblem(`This browser could not reach its push service, or has it turned off (${message}).`));
  turningOn = false;
  update();
});

document.addEventListener("page:fetched", ({ detail: fresh }) => showState(fresh));
document.addEventListener("page:updated", update);
addEventListener("focus", update); // The person may be back from the browser's settings.
update();
