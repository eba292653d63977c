// Elements are only ever built from nodes and strings, so no text is read as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// A button that leaves the caret where it is. Tab never stops at it, so typing cannot press it.
export function sideButton(label, action, properties = {}) {
  const button = make("button", { className: "quiet", tabIndex: -1, ...properties }, label);
  button.onmousedown = (event) => event.preventDefault();
  button.onclick = (event) => {
    event.stopPropagation();
    // The second half of a double click would land on whatever has moved into this place.
    if (event.detail < 2) whileDisabled(button, action);
  };
  return button;
}

export async function whileDisabled(button, action) {
  const hadFocus = document.activeElement === button;
  button.disabled = true;
  try {
    await action();
  } finally {
    button.disabled = false;
    if (hadFocus && document.activeElement === document.body) button.focus(); // disabling took it away
  }
}

export function saveFile(name, content) {
  // Without a type, a browser might take an HTML file for a page of this origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// The banner has a line for each topic, so that good news of one never hides bad news of another.
const lines = new Map();

export function warn(topic, ...content) {
  show(topic, make("p", {}, ...content));
}

export function notify(topic, ...content) {
  show(topic, make("p", { className: "notice" }, ...content));
}

export function clear(...topics) {
  for (const topic of topics) {
    lines.get(topic)?.remove();
    lines.delete(topic);
  }
  $("alert").hidden = !lines.size;
}

function show(topic, line) {
  if (lines.get(topic)?.textContent === line.textContent) return;
  clear(topic);
  lines.set(topic, line);
  line.append(sideButton("×", () => clear(topic), { className: "dismiss", ariaLabel: "Dismiss" }));
  $("alert").append(line);
  $("alert").hidden = false;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
