{% load static %}// Shows pushes, and opens the page that each leads to. It handles no fetch and caches nothing.

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("push", (event) => {
  const { title, body, url } = event.data.json();
  const images = { icon: "{% static 'compass/icon-192.png' %}", badge: "{% static 'compass/badge-96.png' %}" };
  // With a tag, one that is sent again replaces the first.
  event.waitUntil(registration.showNotification(title, { body, tag: url, renotify: true, data: url, ...images }));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(new URL(event.notification.data, location)));
});

addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew()));

// A browser may end or replace its subscription while no page is open.
async function renew() {
  const answer = await fetch("{% url 'web:push_renewal' %}", { redirect: "manual" });
  if (!answer.ok) return;
  const { server_key, csrf_token } = await answer.json();
  const subscription = await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: server_key });
  const { endpoint, keys } = subscription.toJSON();
  const body = new URLSearchParams({ endpoint, ...keys });
  await fetch("{% url 'web:add_browser' %}", { method: "POST", headers: { "X-CSRFToken": csrf_token }, body });
}

// Takes a window that is on that page already, or else the one that was used last. Its drafts are saved.
async function openPage(url) {
  const windows = await clients.matchAll();
  const chosen = windows.find((each) => new URL(each.url).pathname === url.pathname) ?? windows[0];
  if (!chosen) return clients.openWindow(url);
  await Promise.allSettled([chosen.focus(), chosen.navigate(url).catch(() => clients.openWindow(url))]);
}
