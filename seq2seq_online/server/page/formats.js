// The formats that the server takes, and sending a source file with its translation.

import { $, make } from "./dom.js";

let monolingual = {}; // for each extension, its format

export function showFormats(formats) {
  ({ monolingual } = formats);
  const paired = Object.keys(monolingual);
  $("file").accept = formats.documents.join(",");
  $("formats").textContent = formats.documents.join(" ");
  $("source-file").accept = $("translation-file").accept = paired.join(",");
  $("pairs").querySelector("[type=file]").accept = [...formats.pairs, ...paired].join(",");
}

// Undefined unless a file of this name is in one language.
export const formatOf = ({ name }) => monolingual[name.toLowerCase().match(/\.[^.]*$/)?.[0]];

export const mayBePair = (files) => files.length === 2 && Boolean(formatOf(files[0])) && formatOf(files[0]) === formatOf(files[1]);

export function choice(label, onclick) {
  return make("button", { type: "button", onclick }, label);
}

// For two files that the server cannot tell apart. `chosen` gets the source, then the translation.
export function whichIsSource([one, other], chosen) {
  const label = ({ name, size }) => (one.name === other.name ? `${name} (${size} bytes)` : name);
  return [
    "If one of these translates the other, which is the source? ",
    choice(label(one), () => chosen(one, other)),
    " ",
    choice(label(other), () => chosen(other, one)),
  ];
}
