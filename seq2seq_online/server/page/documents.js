// A memory's documents: listing, adding and deleting them, and the drafts that outlive one.

import { CallError, call, formOf } from "./api.js";
import { $, counted, make, warn, whileDisabled } from "./dom.js";
import { choice, mayBePair, whichIsSource } from "./formats.js";
import { draftsOf, forgetDrafts } from "./job.js";

const UPLOAD_SECONDS = 600;

let shown = null; // {memory, refresh}; a new object for each visit
let drawn = "";
const leftovers = new Set(); // ids of deleted documents

export function hideDocuments() {
  shown = null;
  drawn = "";
  leftovers.clear();
  $("leftovers").hidden = true;
  for (const id of ["documents", "opened", "drafts"]) $(id).replaceChildren();
}

export function showDocuments(memory, documents, refresh) {
  shown = Object.assign(shown ?? {}, { memory, refresh });
  if (drawn === JSON.stringify(documents)) return;
  drawn = JSON.stringify(documents);
  const focused = document.activeElement.closest("#documents [id]")?.id;
  $("documents").replaceChildren(...documents.map(listed));
  $("recent").hidden = !documents.length;
  if (focused) ($(focused) ?? $("text")).focus();
}

function listed({ id, name, size, done, languages, changed, changed_by: person }) {
  const button = make("button", { id: `delete-${id}`, className: "quiet", ariaLabel: `Delete ${name}` }, "Delete");
  button.onclick = () => whileDisabled(button, () => remove(id, name));
  const time = changed && new Date(changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = make("small", {}, [languages.join(" → "), time].filter(Boolean).join(" · "));
  if (person) facts.append(" · ", make("bdi", {}, person));
  const progress = make("progress", { max: size, value: done, ariaHidden: "true" });
  return make(
    "li",
    {},
    make("div", {}, make("a", { id: `open-${id}`, href: `#${id}`, dir: "auto" }, name), facts),
    make("div", { className: "done" }, progress, make("small", {}, `${done} of ${size} confirmed`)),
    button,
  );
}

async function remove(id, name) {
  const { documents } = await call("GET", `editor/overview?memory=${shown.memory.handle}`); // the list may be old
  const found = documents.find((each) => each.id === id);
  if (found) {
    const drafts = draftsOf(id).length;
    const lost = counted(found.confirmed, "confirmed segment") + (drafts ? ` and your ${counted(drafts, "draft")}` : "");
    const question = `Delete ${name} for everyone, with its ${lost}? It can no longer be downloaded.`;
    if (!confirm(`${question} What the model learnt from it stays.`)) return;
    await call("DELETE", `editor/documents/${id}?confirmed=${found.confirmed}`);
    forgetDrafts(id);
  }
  await shown?.refresh();
}

// What was typed in a document that somebody has deleted since.
export function showLeftovers(id) {
  const drafts = draftsOf(id);
  if (!drafts.length || leftovers.has(id)) return;
  leftovers.add(id);
  $("drafts").append(...drafts.map(({ number, text }) => make("li", { dir: "auto" }, make("small", {}, number), text)));
  $("leftovers").hidden = false;
}

export async function findLeftovers(documents) {
  const visit = shown;
  const ids = new Set(Object.keys(localStorage).flatMap((key) => key.match(/^([\w-]+):\d+$/)?.[1] ?? []));
  for (const { id } of documents) ids.delete(id);
  for (const id of ids) {
    const asked = call("GET", `editor/documents/${id}/changes?since=0`);
    const isDeleted = await asked.then(() => false, (error) => error.type === "NotFoundException");
    if (isDeleted && shown === visit) showLeftovers(id);
  }
}

// Two files of one format may be a source and its translation, which the server finds out.
function addFiles(files) {
  if (files.length) add(mayBePair(files) ? [{ file: files[0], other: files[1] }] : files.map((file) => ({ file })));
}

// An upload is {file}, perhaps with its `translation` or an `other` file.
// A single new document opens. Otherwise each upload gets a line that says what became of it.
// Gives whether the server has them all.
async function add(uploads, again = false) {
  const visit = shown;
  const { memory } = visit;
  if (!memory) throw new CallError("Choose a memory first. The one that was chosen has been deleted.");
  const lines = uploads.map((upload) => make("p", {}, `Opening ${nameOf(upload)}…`));
  if (again) $("opened").append(...lines);
  else $("opened").replaceChildren(...lines);
  let hasAll = true;
  for (const [index, upload] of uploads.entries()) {
    const line = lines[index];
    try {
      const added = await call("POST", "editor/documents", formOf({ ...upload, memory: memory.handle, again }), UPLOAD_SECONDS);
      if (added.existing) offer(line, added.document, upload);
      else if (uploads.length === 1 && shown === visit) location.hash = added.id;
      else line.replaceChildren("Added ", make("a", { href: `#${added.id}` }, nameOf(upload)), ".");
    } catch (error) {
      hasAll = false;
      if (error.type === "UnpairedException" && shown === visit) {
        askWhich(line, [upload.file, upload.other]);
        continue;
      }
      const message = `${nameOf(upload)} ${error.passing ? "may not have been" : "was not"} added. ${error.message}`;
      if (shown === visit) Object.assign(line, { className: "failed", textContent: message });
      else warn(`upload ${nameOf(upload)}`, message);
    }
  }
  if (location.hash.startsWith("#memory/")) shown?.refresh();
  return hasAll;
}

const nameOf = (upload) => Object.values(upload).map(({ name }) => name).join(" with ");

function askWhich(line, files) {
  const separately = choice("Open each alone", () => add(files.map((file) => ({ file }))));
  line.replaceChildren(...whichIsSource(files, (file, translation) => add([{ file, translation }])), " ", separately);
}

function offer(line, { id, name, done, size }, upload) {
  const link = make("a", { href: `#${id}` }, `Continue ${name}`);
  const button = make("button", { type: "button", className: "quiet" }, "Start a second copy");
  button.onclick = () => {
    line.remove();
    return add([upload], true);
  };
  line.replaceChildren(`${nameOf(upload)} is already here, with ${done} of ${size} confirmed. `, link, " ", button);
  if ($("paste").contains(document.activeElement)) link.focus();
}

let isPasting = false;

$("paste").onsubmit = async (event) => {
  event.preventDefault();
  if (isPasting) return;
  isPasting = true;
  const text = $("text").value;
  const name = text.match(/[\p{L}\p{M}\p{N}]+/gu)?.slice(0, 5).join(" ").match(/.{1,60}/u)[0] ?? "text";
  const isAdded = await add([{ file: new File([text], `${name}.txt`) }]).finally(() => (isPasting = false));
  if (isAdded && $("text").value === text) $("text").value = "";
};
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && (event.ctrlKey || event.metaKey)) $("paste").requestSubmit();
};
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  const files = [...$("file").files];
  $("file").value = "";
  addFiles(files);
};
const sides = [$("source-file"), $("translation-file")];
for (const side of sides) side.onchange = () => ($("open-both").disabled = !sides.every(({ files }) => files.length));
$("open-both").onclick = () => {
  const [file, translation] = sides.map(({ files }) => files[0]);
  for (const side of sides) side.value = "";
  $("open-both").disabled = true;
  $("with-translation").querySelector("summary").focus();
  add([{ file, translation }]);
};
$("start").ondragover = (event) => $("start").classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
$("start").ondragleave = () => $("start").classList.remove("dropping");
$("start").ondrop = (event) => {
  $("start").classList.remove("dropping");
  if (sides.includes(event.target)) event.stopPropagation(); // the field itself takes the file
  else addFiles([...event.dataTransfer.files]);
};
$("forget").onclick = () => {
  leftovers.forEach((id) => forgetDrafts(id));
  $("drafts").replaceChildren();
  $("leftovers").hidden = true;
  $("text").focus();
};
