// A document: what the server holds of it, what was typed over that, and the saves under way.
// It outlives its sheet, so that saves go on and are reported after the translator has left it.

import { CallError, call, pause } from "./api.js";
import { clear, make, warn } from "./dom.js";
import { personName } from "./session.js";

const SLOW_MS = 4000; // a save that takes longer is warned of
const RETRY_MS = 2000;
const SYNC_SECONDS = 10;
const SAVE_SECONDS = [10, 20, 60]; // for each try; the server may be busy rather than hung
const ADVICE = {
  PlaceholderException: " Confirm this segment again to keep it anyway.",
  ClashException: " Confirm this segment again to replace their text.",
};

const jobs = new Map();

// Unconfirmed text stays in the browser, so that a reload or a lost connection costs nothing.
// The key is the segment's id.
export function draftsOf(id) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(`${id}:`));
  const drafts = keys.map((key) => ({ number: Number(key.split(":")[1]), text: localStorage.getItem(key) }));
  return drafts.filter(({ text }) => text).sort((a, b) => a.number - b.number);
}

export function forgetDrafts(id) {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(`${id}:`) || key.startsWith(`base:${id}:`)) localStorage.removeItem(key);
  }
}

// From the server it has `target`, the confirmed text, with its `revision`; `existing`, the file's
// own translation; and `undone`, the text that was last undone. `typed` is null, or what the
// translator has put over those, and `base` is the revision that they had seen then.
class Segment {
  saves = []; // not answered yet, oldest first
  problem = ""; // why the last one was refused
  typed = null;
  base = 0;

  constructor(stored, hasDraft) {
    Object.assign(this, stored);
    if (!hasDraft) return;
    this.typed = localStorage.getItem(this.id);
    this.base = Number(localStorage.getItem(`base:${this.id}`));
    this.type(this.typed);
  }

  // What a download would have.
  get held() {
    return this.target ?? this.existing;
  }

  get text() {
    return this.typed ?? this.held ?? this.undone ?? "";
  }

  get done() {
    return this.held !== null && this.typed === null && !this.saves.length;
  }

  get confirmed() {
    return this.done && this.target !== null;
  }

  get waits() {
    return !this.done && !this.saves.length && !this.locked;
  }

  get isDraft() {
    return Boolean(this.text) && !this.done;
  }

  type(text) {
    if (text === this.held && text !== null && !this.saves.length) this.base = this.revision;
    const isStored = text === (this.held ?? this.undone ?? "") && !this.saves.length;
    if (text === null && this.typed === null) return; // another tab may have a draft of it
    this.typed = isStored ? null : text;
    if (this.typed === null) {
      localStorage.removeItem(this.id);
      localStorage.removeItem(`base:${this.id}`);
      return;
    }
    try {
      localStorage.setItem(this.id, this.typed);
      localStorage.setItem(`base:${this.id}`, this.base);
    } catch {
      warn("storage", "The browser has no room for drafts. Confirm your text before you reload or close the page.");
    }
  }

  // The translator turns to it, and so sees what is confirmed.
  look() {
    if (this.typed === null) this.base = this.revision;
  }
}

export class Job {
  view = null; // the open sheet, which has changed(segments)
  gone = ""; // the server's words, once the document is deleted
  #saving = Promise.resolve();

  static async open(id) {
    const stored = await call("GET", `editor/documents/${encodeURIComponent(id)}`);
    if (!jobs.get(id)?.unsettled) jobs.set(id, new Job(stored));
    const job = jobs.get(id);
    job.#take(stored.segments);
    return Object.assign(job, { memoryName: stored.memory_name });
  }

  static get anySaving() {
    return [...jobs.values()].some((job) => job.segments.some((segment) => segment.saves.length));
  }

  constructor({ id, name, memory, segments, cursor, history, whole, monolingual, download_name: downloadName, translation_name: translationName }) {
    Object.assign(this, { id, name, memory, cursor, history, whole, monolingual, downloadName, translationName, path: `editor/documents/${id}` });
    const drafts = new Set(Object.keys(localStorage));
    this.segments = segments.map((stored) => new Segment(stored, drafts.has(stored.id)));
  }

  get unsettled() {
    return this.segments.some((segment) => segment.saves.length || segment.problem);
  }

  // Fetches what has changed, by whoever's hand. `history` then differs if the memory's does.
  async sync() {
    if (this.gone) return;
    try {
      const found = await call("GET", `${this.path}/changes?since=${this.cursor}`, undefined, SYNC_SECONDS);
      Object.assign(this, { cursor: Math.max(this.cursor, found.cursor), history: found.history });
      clear("connection");
      this.#take(found.segments);
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      if (error.type === "NotFoundException") this.#lose(error.message);
      else if (this.view) warn("connection", `${error.message} What you type is kept, and the page goes on trying.`);
    }
  }

  // Saves go one at a time, in order, so that the memory's latest text is the translator's.
  confirm(segment, target, suggestion) {
    if (segment.saves.at(-1)?.target === target) return;
    const token = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const save = { target, suggestion, token, by: personName(), base: segment.base, force: segment.forcible === target };
    segment.saves.push(save);
    segment.type(target);
    this.dismiss(segment);
    this.#saving = this.#saving.then(() => this.#save(segment, save)).catch(reportError);
  }

  async saved() {
    for (let last; last !== this.#saving; ) await (last = this.#saving);
  }

  dismiss(segment) {
    segment.problem = "";
    clear(segment.id);
  }

  async #save(segment, save) {
    try {
      const { revision, history, segment: stored } = await this.#send(segment, save);
      segment.saves.shift();
      for (const later of [segment, ...segment.saves]) later.base = Math.max(later.base, revision);
      segment.type(segment.typed === save.target && !segment.saves.length ? null : segment.typed);
      this.dismiss(segment);
      this.history = history;
      this.#take([stored]);
      this.view?.changed([segment]);
    } catch (error) {
      await this.sync(); // so that the refusal is shown beside what the server holds
      segment.saves.shift();
      this.#refused(segment, save, error);
    }
  }

  // Tries until there is a yes or a no. The token lets the server know a repeat.
  async #send(segment, save) {
    const isLate = (cause) => {
      save.late = true;
      warn(segment.id, this.#link(segment), ` is not saved yet. ${cause} The page goes on trying.`);
      this.view?.changed([segment]);
    };
    const timer = setTimeout(() => save.late || isLate("The server is slow to answer."), SLOW_MS);
    try {
      for (let tries = 0; ; tries++) {
        const seconds = SAVE_SECONDS[tries] ?? SAVE_SECONDS.at(-1);
        try {
          return await call("PUT", `${this.path}/segments/${segment.index}`, save, seconds);
        } catch (error) {
          if (!error.passing) throw error;
          isLate(error.message);
          await pause(RETRY_MS);
        }
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #refused(segment, save, { type, message }) {
    if (type === "PlaceholderException") segment.forcible = save.target;
    if (type === "ClashException") segment.base = segment.revision;
    // It was the machine's text, and would hide the correction.
    const isOutdated = type === "OutdatedException" && segment.typed === save.target && !segment.saves.length;
    segment.type(isOutdated ? null : segment.typed);
    segment.problem = message + (ADVICE[type] ?? "");
    warn(segment.id, this.#link(segment), ` is not confirmed. ${message}`);
    this.view?.changed([segment]);
  }

  #take(found) {
    // Replies may overtake each other, so each says how new its news is.
    const newer = found.filter(({ index, changed }) => changed > this.segments[index].changed);
    for (const stored of newer) {
      const segment = Object.assign(this.segments[stored.index], stored);
      segment.type(segment.typed);
      if (segment.done) this.dismiss(segment);
    }
    this.view?.changed(newer.map(({ index }) => this.segments[index]));
  }

  #lose(message) {
    this.gone = message;
    for (const segment of this.segments) {
      Object.assign(segment, { undone: segment.held ?? segment.undone, target: null, existing: null, remark: "" });
    }
    if (this.view) warn("document", `${message} Nothing more can be confirmed in it. Your text stays here, to copy.`);
    this.view?.changed(this.segments);
  }

  #link(segment) {
    return make("a", { href: `#${segment.id}` }, `Segment ${segment.index + 1} of ${this.name}`);
  }
}
