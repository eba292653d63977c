// Showing a text with parts of it marked, and in its language's direction.

import { make } from "./dom.js";

const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"];

// For an element's properties. "auto" alone would be misled by a sentence that starts with a tag or a Latin name.
export function writtenIn(language) {
  const lang = language.replaceAll("_", "-");
  try {
    return { lang, dir: RIGHT_TO_LEFT.includes(new Intl.Locale(lang).maximize().script) ? "rtl" : "auto" };
  } catch {
    return { dir: "auto" }; // a model may call its languages anything
  }
}

// Ranges that `marked` wraps in such an element.
export const as = (tag, className, ranges) => ranges.map((range) => ({ ...range, wrap: () => make(tag, { className }) }));

// Tags and placeholders, each with what it stands for.
export function chips(objects) {
  const chip = (object) => {
    const element = make("bdi", { className: "chip", dir: "ltr", object });
    if (object.label) element.title = element.dataset.label = object.label;
    return element;
  };
  return objects.map((object) => ({ ...object, wrap: () => chip(object) }));
}

// The text's nodes. Each layer is a list of ranges in order, and is cut where it crosses an earlier layer's.
export function marked(text, ...layers) {
  const nodesOf = (start, end, depth) => {
    if (start >= end) return [];
    if (depth === layers.length) return [text.slice(start, end)];
    const nodes = [];
    let done = start;
    for (const range of layers[depth]) {
      const [from, to] = [Math.max(done, range.start), Math.min(end, range.end)];
      if (from >= to) continue;
      const element = range.wrap();
      element.append(...nodesOf(from, to, depth + 1));
      nodes.push(...nodesOf(done, from, depth + 1), element);
      done = to;
    }
    return [...nodes, ...nodesOf(done, end, depth + 1)];
  };
  return nodesOf(0, text.length, 0);
}
