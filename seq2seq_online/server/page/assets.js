// The chosen memory's translations and glossary: importing and downloading them, and removing terms.

import { call, formOf, pause, request } from "./api.js";
import { $, counted, make, saveFile, whileDisabled } from "./dom.js";
import { choice, formatOf, mayBePair, whichIsSource } from "./formats.js";

const POLL_MS = 500;
const FILE_SECONDS = 1800;
const TERMS_LISTED = 100;

let shown = null; // the memory
let termsTurn = 0; // an answer to an earlier turn is stale
const reports = []; // each stays with its memory and pair, so an import goes on while another is shown

export function showAssets(memory) {
  if (memory.handle !== shown?.handle) {
    termsTurn++;
    $("glossary-terms").open = false;
    $("glossary-query").value = $("glossary-count").textContent = "";
    $("glossary-list").replaceChildren();
  }
  shown = memory;
  drawReports();
}

function drawReports() {
  for (const card of [$("pairs"), $("glossary")]) {
    const own = reports.filter((report) => report.card === card && report.memory === shown.handle);
    card.querySelector(".report").replaceChildren(...own.map(({ line }) => line));
  }
}

// Shows progress while `work` runs, and then what it gives, or why it failed.
async function reported(card, doing, work) {
  const progress = make("progress", { ariaLabel: doing });
  const report = { card, memory: shown.handle, line: make("div", {}, `${doing}…`, progress) };
  const ended = reports.findIndex((each) => each.card === card && each.memory === shown.handle && each.hasEnded);
  if (ended >= 0) reports.splice(ended, 1);
  reports.push(report);
  drawReports();
  try {
    report.line.replaceChildren(...(await work(shown, progress)));
  } catch (error) {
    const outcome = error.passing ? "may not have finished" : "failed";
    Object.assign(report.line, { className: "failed", textContent: `${doing} ${outcome}. ${error.message}` });
  }
  report.hasEnded = true;
}

function remarks({ skipped, doubtful, warnings }) {
  const lines = Object.entries(skipped).map(([reason, count]) => `Skipped ${count}: ${reason}`);
  if (doubtful) lines.push(`${doubtful} may not be in the target language`);
  return make("ul", {}, ...[...lines, ...warnings].map((line) => make("li", {}, line)));
}

// A file in one language teaches nothing alone, so it waits for its translation.
function choosePairs(files) {
  const [first, second] = files;
  if (mayBePair(files)) return startImport({ tmx: first, other: second });
  for (const file of files) {
    if (formatOf(file)) reported($("pairs"), file.name, () => askForTranslation(file));
    else startImport({ tmx: file });
  }
}

function askForTranslation(tmx) {
  const input = make("input", { type: "file", hidden: true, accept: $("translation-file").accept });
  input.onchange = () => input.files.length && startImport({ tmx, translation: input.files[0] });
  return [`${tmx.name} is in one language. If it is the source: `, choice("Choose its translation…", () => input.click()), input];
}

function startImport(upload) {
  const name = Object.values(upload).map((file) => file.name).join(" with ");
  reported($("pairs"), `Importing ${name}`, (memory, progress) =>
    importPairs(upload, name, memory, progress).catch((error) => {
      if (error.type !== "UnpairedException") throw error;
      return whichIsSource([upload.tmx, upload.other], (tmx, translation) => startImport({ tmx, translation }));
    }),
  );
}

async function importPairs(upload, name, memory, progress) {
  let job = await call("POST", `memories/${memory.handle}/content`, formOf(upload), FILE_SECONDS);
  while (job.progress < 1) {
    progress.value = job.progress;
    await pause(POLL_MS);
    try {
      job = await call("GET", `import-jobs/${job.id}`);
    } catch (error) {
      if (!error.passing) throw error;
    }
  }
  return [`Imported ${name}: ${counted(job.size, "translation")}.`, remarks(job)];
}

function chooseTerms([file]) {
  reported($("glossary"), `Importing ${file.name}`, (memory) => importTerms(file, memory));
}

async function importTerms(file, memory) {
  const job = await call("POST", "editor/terms/file", formOf({ file, memory: memory.handle }), FILE_SECONDS);
  showTerms();
  const removed = job.removed ? `, ${job.removed} replaced` : "";
  return [`Imported ${file.name}: ${counted(job.added, "term")} added${removed}.`, remarks(job)];
}

async function exportPairs(format, memory) {
  const { headers, content } = await request("GET", `editor/memories/${memory.handle}/file?format=${format}`, undefined, FILE_SECONDS);
  const [written, skipped] = ["Written", "Skipped"].map((name) => Number(headers.get(`X-Pairs-${name}`)));
  const name = `${memory.fileName}.${format}`;
  saveFile(name, content);
  const leftOut = skipped ? ` It leaves out ${skipped} that this format cannot hold.` : "";
  return [`Downloaded ${name}: ${counted(written, "translation")}, the latest of each source.${leftOut}`];
}

async function exportTerms(format, memory) {
  const { content } = await request("GET", `editor/terms/file?memory=${memory.handle}&format=${format}`, undefined, FILE_SECONDS);
  const name = `${memory.fileName} terms.${format}`;
  saveFile(name, content);
  return [`Downloaded ${name}.`];
}

async function showTerms() {
  if (!$("glossary-terms").open) return;
  const [mine, memory] = [++termsTurn, shown.handle];
  const query = new URLSearchParams({ memory, q: $("glossary-query").value, limit: TERMS_LISTED });
  const { count, terms, refusal } = await call("GET", `editor/terms?${query}`);
  if (mine !== termsTurn) return;
  $("glossary-count").textContent = refusal || `${terms.length} of ${count}`;
  $("glossary-list").replaceChildren(...terms.map((term) => listed(memory, term)));
}

function listed(memory, { source, target, kind }) {
  const button = make("button", { className: "quiet", ariaLabel: `Remove ${source}: ${target}` }, "Remove");
  button.onclick = () =>
    whileDisabled(button, async () => {
      if (!confirm(`Remove the term ${source} → ${target} for everyone?`)) return;
      await call("DELETE", "editor/terms", { memory, source, target });
      $("glossary-query").focus();
      await showTerms();
    });
  const arrow = kind === "forbid" ? " → never " : " → ";
  return make("li", {}, make("span", {}, make("bdi", {}, source), arrow, make("bdi", {}, target)), button);
}

for (const [card, choosing, exporting] of [[$("pairs"), choosePairs, exportPairs], [$("glossary"), chooseTerms, exportTerms]]) {
  const [input, format, button] = ["[type=file]", "select", ".export"].map((selector) => card.querySelector(selector));
  card.querySelector(".import").onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) choosing(files);
  };
  button.onclick = () => whileDisabled(button, () => reported(card, "Downloading", (memory) => exporting(format.value, memory)));
}
$("glossary-terms").ontoggle = $("glossary-query").oninput = showTerms;
