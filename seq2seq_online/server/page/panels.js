// Progress, and the editing that was needed.

import { $, make } from "./dom.js";
import { compare } from "./words.js";

const BARS = 40;
const percent = (share) => `${Math.round(100 * share)}%`;
const efforts = new WeakMap();

function effortOf(segment) {
  const { suggestion, target } = segment;
  if (efforts.get(segment)?.target !== target || efforts.get(segment).suggestion !== suggestion) {
    const { edits, changed } = compare(suggestion, target);
    efforts.set(segment, { suggestion, target, edits, words: changed.length, index: segment.index });
  }
  return efforts.get(segment);
}

export function showEffort(segments) {
  const done = segments.filter((segment) => segment.target).map(effortOf);
  const total = (name) => done.reduce((sum, effort) => sum + effort[name], 0);
  $("count").textContent = `${done.length} of ${segments.length} confirmed`;
  Object.assign($("progress"), { max: segments.length, value: done.length });
  $("effort").textContent = done.length ? percent(total("edits") / total("words")) : "–";
  $("effort-words").textContent = done.length ? `${total("edits")} of ${total("words")} words` : "";
  $("bars").replaceChildren(
    ...done.slice(-BARS).map(({ edits, words, index }) => {
      const bar = make("div", { title: `Segment ${index + 1}: ${percent(edits / words)}` });
      bar.style.height = percent(Math.min(1, edits / words));
      return bar;
    }),
  );
}
