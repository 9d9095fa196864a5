// A browser's push subscription belongs to one person. It ends when they sign out, or when someone else is signed in.
// The server stops pushing too, but only this closes what is on the screen and drops what the push service still holds.

const OWNER = "push owner";
const LONGEST_WAIT_MS = 1_000;

const { user } = document.getElementById("page").dataset;

export const claimPush = () => localStorage.setItem(OWNER, user);

async function endPush() {
  const registration = await navigator.serviceWorker?.getRegistration();
  for (const shown of (await registration?.getNotifications()) ?? []) shown.close();
  await (await registration?.pushManager.getSubscription())?.unsubscribe();
  localStorage.removeItem(OWNER);
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-sign-out]") || !localStorage.getItem(OWNER)) return;
  event.preventDefault();
  const patience = new Promise((resolve) => setTimeout(resolve, LONGEST_WAIT_MS));
  Promise.race([endPush(), patience]).finally(() => event.target.submit());
});

if ((localStorage.getItem(OWNER) ?? user) !== user) endPush();
