// What has come of the open document: its progress, the editing that it needed, and its file.

import { request } from "./api.js";
import { $, clear, counted, make, notify, saveFile } from "./dom.js";

const BARS = 60;
const NUMBERS_LISTED = 10;
const SUGGESTING_SECONDS = 3600;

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

export async function download(job, withSuggestions) {
  if (job.segments.some((segment) => segment.saves.length)) notify("download", "The download waits for your saves.");
  await job.saved();
  clear("download", "call");
  if (withSuggestions) notify("download", `Translating the rest of ${job.name}. A long document takes minutes.`);
  const asked = withSuggestions ? [`${job.path}/file?suggestions=true`, undefined, SUGGESTING_SECONDS] : [`${job.path}/file`];
  const { headers, content } = await request("GET", ...asked).finally(() => clear("download"));
  const name = job.name.replace(/\.pot$/i, ".po");
  saveFile(name, content);
  await job.sync();
  const kind = withSuggestions ? "suggestions marked for review" : "confirmed work only";
  notify("download", `Downloaded ${name}, with ${kind}: ${contents(headers)}${draftsLeftOut(job)}`);
}

// The server counts the file that it sends, which may have colleagues' work that the page has not seen.
function contents(headers) {
  const names = ["Total", "Written", "Existing", "Suggested", "Left", "Held"];
  const [total, written, existing, suggested, left, held] = names.map((name) => Number(headers.get(`X-Segments-${name}`)));
  const parts = [
    `${written + existing} of ${counted(total, "segment")} translated${existing ? ` (${existing} already in the file)` : ""}`,
    suggested && `${suggested} marked for review`,
    left && `${left} left unchanged`,
  ];
  const waiting = held ? ` Not written as confirmed, since the plural or unit is unfinished: ${counted(held, "segment")}.` : "";
  return `${parts.filter(Boolean).join(", ")}.${waiting}`;
}

function draftsLeftOut({ segments }) {
  const drafts = segments.filter((segment) => segment.isDraft).map(({ index }) => index + 1);
  const numbers = drafts.slice(0, NUMBERS_LISTED).join(", ") + (drafts.length > NUMBERS_LISTED ? ", …" : "");
  return drafts.length ? ` It leaves out ${counted(drafts.length, "unconfirmed draft")} (segment ${numbers}).` : "";
}
