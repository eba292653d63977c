// The chosen memory's keys, for whoever has the server's own.

import { call } from "./api.js";
import { $, make, whileDisabled } from "./dom.js";

let shown = null; // the memory; an answer about another is stale

export function hideKeys() {
  shown = null;
  $("access").hidden = true;
  $("holder").value = "";
  showMade();
}

export async function showKeys(memory) {
  shown = memory;
  const keys = await call("GET", `memories/${memory.id}/keys`);
  if (shown !== memory) return;
  $("keys").replaceChildren(...keys.map(listed));
  $("access").hidden = false;
}

function listed({ id, memory, name, creationDate }) {
  const label = name || id;
  const button = make("button", { className: "quiet", ariaLabel: `Revoke ${label}` }, "Revoke");
  button.onclick = () =>
    whileDisabled(button, async () => {
      if (!confirm(`Revoke the key for ${label}? It stops working at once.`)) return;
      await call("DELETE", `memories/${memory}/keys/${id}`);
      showMade();
      $("holder").focus();
      if (shown) await showKeys(shown);
    });
  return make("li", {}, make("span", { dir: "auto" }, label), make("small", {}, new Date(creationDate).toLocaleDateString()), button);
}

function showMade(...content) {
  $("made").replaceChildren(...content);
  $("made").hidden = !content.length;
}

$("new-key").onsubmit = (event) => {
  event.preventDefault();
  const memory = shown;
  whileDisabled($("make-key"), async () => {
    const { key, webhook } = await call("POST", `memories/${memory.id}/keys`, { name: $("holder").value });
    if (shown !== memory) return;
    const code = (text) => make("code", {}, text);
    const forWeblate = webhook ? ["Weblate's webhook, and its secret:", code(new URL(`.${webhook.path}`, location).href), code(webhook.secret)] : [];
    showMade("Copy it now. It is not shown again.", code(key), ...forWeblate);
    $("holder").value = "";
    await showKeys(memory);
  });
};
