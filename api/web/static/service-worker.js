// Shows push notifications and opens what they point to. It caches nothing: a stale Inbox would mislead.
"use strict";

importScripts("/static/session.js", "/static/push.js");

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("push", (event) => {
  const { title, body, url, tag } = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, tag, data: url, icon: "/static/icon-192.png" }));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  // Only the path is used: this device may know the server under another name than its public one.
  const { pathname, search } = new URL(event.notification.data ?? "/inbox", self.location.origin);
  event.waitUntil(self.clients.openWindow(self.location.origin + pathname + search));
});

// A push service may end a subscription at any time. Without a new one, notifications would silently stop.
self.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(subscribe(self.registration)));
