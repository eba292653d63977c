// Finding words, phrases and differences in texts. A range is {start, end}, as `slice` takes them.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const MOST_COMPARED = 1_000_000; // pairs of words; more would freeze the page
const OBJECTS = ["tag", "placeholder", "entity", "escape", "markup"];

// Words and punctuation marks.
export function words(text) {
  return [...segmenter.segment(text)]
    .filter(({ segment }) => segment.trim())
    .map(({ segment, index }) => ({ text: segment, start: index, end: index + segment.length }));
}

// The ranges of `before` that `after` lacks, and those that it adds. Each removal has the place `at` in `after`.
export function differences(before, after) {
  const [a, b] = [words(before), words(after)];
  const [removed, added] = [[], []];
  if (a.length * b.length > MOST_COMPARED) return { removed, added };
  const shared = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1)); // from i and j onwards
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      shared[i][j] = a[i].text === b[j].text ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const note = (ranges, all, index, more) => {
    if (index && ranges.at(-1)?.end === all[index - 1].end) ranges.at(-1).end = all[index].end;
    else ranges.push({ start: all[index].start, end: all[index].end, ...more });
  };
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i]?.text === b[j]?.text) [i, j] = [i + 1, j + 1];
    else if (i === a.length || (j < b.length && shared[i][j + 1] > shared[i + 1][j])) note(added, b, j++);
    else note(removed, a, i++, { at: b[j - 1]?.end ?? 0 });
  }
  return { removed, added };
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Matches the phrase in any case, with any kind of space.
export const patternOf = (phrase) => new RegExp(escaped(phrase.normalize()).replace(/\s+/g, "\\s+"), "giu");

export function rangesOf(pattern, text) {
  return [...text.matchAll(pattern)].map(({ 0: found, index }) => ({ start: index, end: index + found.length }));
}

// A source's tags and placeholders, which its translation takes over as they are.
export const objectsOf = (segment) => segment.spans.filter(({ kind }) => OBJECTS.includes(kind));

// Where those objects stand in another text.
export function objectsIn(text, objects) {
  if (!objects.length) return [];
  const byText = new Map(objects.map((object) => [object.text, object]));
  const longestFirst = [...byText.keys()].sort((a, b) => b.length - a.length);
  const found = rangesOf(new RegExp(longestFirst.map(escaped).join("|"), "g"), text);
  return found.map((range) => ({ ...byText.get(text.slice(range.start, range.end)), ...range }));
}

// Those that the text lacks, in the source's order.
export function missingFrom(text, objects) {
  const present = objectsIn(text, objects).map((object) => object.text);
  return objects.filter((object) => {
    const place = present.indexOf(object.text);
    if (place >= 0) present.splice(place, 1);
    return place < 0;
  });
}
