// The list of shortcuts, and those that work throughout the page.

import { $, make } from "./dom.js";
import { SHORTCUTS } from "./sheet.js";

const EVERYWHERE = [
  ["Alt+K", "Go to the key's box, when the page asks for a key"],
  ["F1 / Ctrl+/", "Show this list"],
];

$("shortcut-list").append(
  ...[...SHORTCUTS, ...EVERYWHERE].flatMap(([keys, effect]) => [
    make("dt", {}, ...keys.split(" / ").map((each) => make("kbd", {}, each))),
    make("dd", {}, effect),
  ]),
);

$("show-shortcuts").onclick = () => $("shortcuts").showModal();
$("show-shortcuts").onmousedown = (event) => event.preventDefault(); // so that closing returns to the caret
addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "F1" || (event.key === "/" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    $("shortcuts").showModal();
  } else if (event.code === "KeyK" && event.altKey && !event.ctrlKey && !$("login").hidden) {
    event.preventDefault();
    $("key").focus();
  }
});
