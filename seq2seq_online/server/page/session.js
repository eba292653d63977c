// Who is at the page: their name, their theme and their key.
// The key is kept by each tab and passed between them, so it is gone once the last is closed.

import { $ } from "./dom.js";

const tabs = new BroadcastChannel(`key ${location.pathname}`); // a proxy may put several servers under one host
let asking = null;
let neededMemory = null;
let cameFrom = null;

export const personName = () => localStorage.getItem("name") ?? "";
export const currentKey = () => sessionStorage.getItem("key") ?? "";

// While a document is open, a key for another memory would make it seem deleted.
export function needMemory(id) {
  neededMemory = id;
}

// Resolves when there is a key that the server accepts.
export function askForKey() {
  if (!asking) {
    asking = Promise.withResolvers();
    $("key-problem").textContent = currentKey() ? "Your key no longer works. What you type is kept. Alt+K leads here." : "";
    $("login").hidden = false;
    if ($("start").hidden && $("work").hidden) $("key").focus(); // else somebody may be typing
    tabs.postMessage({ wanted: true });
  }
  return asking.promise;
}

// Says what is wrong with the key, if anything.
async function signIn(key) {
  const wrong = "That key is wrong, or has been revoked.";
  if (!/^[!-~]+$/.test(key)) return wrong;
  const options = { headers: { "MMT-ApiKey": key }, signal: AbortSignal.timeout(20_000) };
  const response = await fetch("editor/overview", options).catch(() => null);
  if (response?.status === 401) return wrong;
  const reply = await response?.json().catch(() => null);
  if (!reply?.data) return reply?.error?.message ?? "The server does not answer. Try again.";
  const only = reply.data.key_of;
  if (only && neededMemory && only !== neededMemory) return "That key is for another memory. Sign out to use it.";
  sessionStorage.setItem("key", key);
  if ($("login").contains(document.activeElement)) cameFrom?.focus();
  $("login").hidden = true;
  $("key").value = "";
  $("sign-out").hidden = false;
  asking?.resolve();
  asking = null;
  return "";
}

function signOut() {
  sessionStorage.removeItem("key");
  history.replaceState(null, "", location.pathname);
  location.reload();
}

function showChoices() {
  if (document.activeElement !== $("person")) $("person").value = personName();
  document.documentElement.dataset.theme = $("theme").value = localStorage.getItem("theme") ?? "";
}

$("login").onsubmit = async (event) => {
  event.preventDefault();
  $("key-problem").textContent = "";
  const problem = await signIn($("key").value.trim());
  $("key-problem").textContent = problem;
  if (!problem) tabs.postMessage({ key: currentKey() });
  else if (document.activeElement === $("key")) $("key").select();
};
$("key").onfocus = ({ relatedTarget }) => {
  if (relatedTarget && !$("login").contains(relatedTarget)) cameFrom = relatedTarget;
};
$("sign-out").onclick = () => {
  tabs.postMessage({ signedOut: true });
  signOut();
};
tabs.onmessage = ({ data }) => {
  if (data.signedOut && currentKey()) signOut();
  else if (data.key && asking) signIn(data.key);
  else if (data.wanted && currentKey() && !asking) tabs.postMessage({ key: currentKey() });
};
$("person").oninput = () => localStorage.setItem("name", $("person").value.trim());
$("theme").onchange = () => {
  localStorage.setItem("theme", $("theme").value);
  showChoices();
};
addEventListener("storage", showChoices);
$("sign-out").hidden = !currentKey();
showChoices();
