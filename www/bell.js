// Shows the bell's notifications where only a service worker may, and takes a tap on one to the page.
// It handles no request and keeps nothing.

/** @type {any} The DOM's types, which the other scripts need, have no service worker's scope. */
const worker = self;

worker.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  const pages = worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  event.waitUntil(pages.then((/** @type {any[]} */ [page]) => page?.focus() ?? worker.clients.openWindow("./")));
});
