// Keeps the session key, which every post needs. Unlike a cookie, IndexedDB is closed to the host's other ports,
// and unlike localStorage it is open to the service worker.
"use strict";

function withSessionStore(mode, use) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("claimboard");
    opening.onupgradeneeded = () => opening.result.createObjectStore("session");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("session", mode);
      const request = use(transaction.objectStore("session"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close(); // It waits for the transaction.
    };
  });
}

const keepSessionKey = (key) => withSessionStore("readwrite", (store) => store.put(key, "key"));

// Read for each post, since another tab may have signed in anew. The server answers a wrong one with its sign-in page.
const sessionKey = async () => (await withSessionStore("readonly", (store) => store.get("key"))) ?? "lost";

async function postWithKey(address, body, headers) {
  return fetch(address, { method: "POST", body, headers: { ...headers, "X-Session-Key": await sessionKey() } });
}
