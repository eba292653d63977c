// What has come of the open document: its progress, the editing that it needed, and its file.

import { request } from "./api.js";
import { $, clear, counted, make, notify, saveFile } from "./dom.js";

const BARS = 60;
const NUMBERS_LISTED = 10;
const SUGGESTING_SECONDS = 3600;
const UNMARKED = "This format cannot mark a suggestion, so in the file it looks like confirmed work.";

const percent = ({ edits, words }) => `${Math.round((100 * edits) / (words || 1))}%`;

function effortOf(segments) {
  const sum = (name) => segments.reduce((total, { effort }) => total + (effort?.[name] ?? 0), 0);
  return { edits: sum("edits"), words: sum("words") };
}

export function showProgress({ id, segments }) {
  const done = segments.filter(({ target, existing }) => target ?? existing).length;
  $("count").textContent = `${done} of ${segments.length} confirmed`;
  Object.assign($("progress"), { max: segments.length, value: done });
  const effort = effortOf(segments);
  $("effort").textContent = effort.words ? percent(effort) : "–";
  $("effort-words").textContent = effort.words ? `${effort.edits} of ${counted(effort.words, "word")}` : "";

  // The file's own translations needed no editing here, and would crowd out those that did.
  const worked = segments.filter(({ target, existing }) => target || !existing);
  const step = Math.ceil(worked.length / BARS);
  const bars = [];
  for (let at = 0; at < worked.length; at += step) bars.push(bar(id, worked.slice(at, at + step)));
  $("bars").replaceChildren(...bars);
  const half = Math.ceil(worked.length / 2);
  const [first, second] = [worked.slice(0, half), worked.slice(half)].map(effortOf).map((each) => (each.words ? percent(each) : "not known yet"));
  $("bars").ariaLabel = `Editing needed along the document. First half: ${first}. Second half: ${second}.`;
}

function bar(id, segments) {
  const [from, to] = [segments[0].index + 1, segments.at(-1).index + 1];
  const effort = effortOf(segments);
  const element = make("div", { title: from === to ? `Segment ${from}` : `Segments ${from} to ${to}` });
  element.onclick = () => location.replace(`#${id}:${from}`);
  if (effort.words) {
    element.title += `: ${percent(effort)}`;
    element.appendChild(make("i", {})).style.height = percent(effort);
  }
  return element;
}

export function showDownloads({ name, monolingual }) {
  Object.assign($("download-all"), {
    hidden: /\.txt$/i.test(name),
    textContent: monolingual ? "With unmarked suggestions" : "With suggestions",
    title: `The rest gets the model's suggestions${monolingual ? `. ${UNMARKED}` : ", marked for review"}`,
  });
}

export async function download(job, withSuggestions) {
  if (job.segments.some((segment) => segment.saves.length)) notify("download", "The download waits for your saves.");
  await job.saved();
  clear("download", "call");
  if (withSuggestions) notify("download", `Translating the rest of ${job.name}. A long document takes minutes.`);
  const asked = withSuggestions ? [`${job.path}/file?suggestions=true`, undefined, SUGGESTING_SECONDS] : [`${job.path}/file`];
  const { headers, content } = await request("GET", ...asked).finally(() => clear("download"));
  saveFile(job.downloadName, content);
  await job.sync();
  const suggestions = job.monolingual ? "suggestions" : "suggestions marked for review";
  const kind = withSuggestions ? suggestions : "confirmed work only";
  notify("download", `Downloaded ${job.downloadName}, with ${kind}: ${contents(headers, job)}${draftsLeftOut(job)}`);
}

// The server counts the file that it sends, which may have colleagues' work that the page has not seen.
function contents(headers, { monolingual, translationName }) {
  const names = ["Total", "Written", "Existing", "Suggested", "Left", "Held"];
  const [total, written, existing, suggested, left, held] = names.map((name) => Number(headers.get(`X-Segments-${name}`)));
  const untranslated = translationName ? "still missing" : "left in the source language";
  const parts = [
    `${written + existing} of ${counted(total, "segment")} translated${existing ? ` (${existing} already in the file)` : ""}`,
    suggested && `${suggested} ${monolingual ? "suggested" : "marked for review"}`,
    left && `${left} ${monolingual ? untranslated : "left unchanged"}`,
  ];
  const waiting = held ? ` Not written as confirmed, since the plural or unit is unfinished: ${counted(held, "segment")}.` : "";
  return `${parts.filter(Boolean).join(", ")}.${waiting}${monolingual && suggested ? ` ${UNMARKED}` : ""}`;
}

function draftsLeftOut({ segments }) {
  const drafts = segments.filter((segment) => segment.isDraft).map(({ index }) => index + 1);
  const numbers = drafts.slice(0, NUMBERS_LISTED).join(", ") + (drafts.length > NUMBERS_LISTED ? ", …" : "");
  return drafts.length ? ` It leaves out ${counted(drafts.length, "unconfirmed draft")} (segment ${numbers}).` : "";
}
