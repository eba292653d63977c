// Keeping the suggestions of the rows in view up to date with what the model has learnt.

import { call } from "./api.js";
import { $, clear, notify, warn } from "./dom.js";
import { differences } from "./words.js";

const BATCH = 6; // small, so that a completion never waits long behind a refresh
const LOADING_MS = 1500; // a first suggestion that takes longer is waiting for its model

export class Offers {
  #sheet;
  #fetching = false;
  #loaded = false;
  version = 0; // of the model: suggestions from an earlier one are fetched again

  constructor(sheet) {
    this.#sheet = sheet;
  }

  // What follows the prefix, or null if the server gave nothing.
  async complete(row, prefix) {
    return (await this.#ask([row], prefix))?.[0].text ?? null;
  }

  // At once, or a quick second Ctrl+Enter would confirm the old suggestion over this correction.
  passOn(row, text) {
    for (const repeat of row.repeats) {
      if (repeat !== row) this.#give(repeat, { text, match: 1 });
    }
  }

  async refresh() {
    const sheet = this.#sheet;
    if (this.#fetching || sheet.job.gone || sheet.closed) return;
    this.#fetching = true;
    const list = Object.assign($("segments"), { ariaBusy: "true" });
    for (let stale; !sheet.closed && (stale = this.#stale()).length; ) {
      const { version } = this;
      const before = stale.map((row) => row.offer);
      const offers = await this.#ask(stale);
      if (!offers) break;
      stale.forEach((row, index) => {
        if (row.offer === before[index]) this.#give(row, offers[index], version); // else a repeat's came meanwhile
      });
    }
    this.#fetching = false;
    list.ariaBusy = "false";
  }

  // The active row alone, since somebody is waiting for it; then those in view, from the top.
  #stale() {
    const { active, scroller } = this.#sheet;
    // Until a repeat's save has ended, the server would still suggest what that corrects.
    const isStale = (row) =>
      row.version !== this.version && !row.segment.locked && ![row, ...row.repeats].some(({ segment }) => segment.saves.length);
    if (isStale(active)) return [active];
    const open = [...scroller.visible].filter((row) => row.segment.held === null && isStale(row));
    return open.sort((a, b) => a.segment.index - b.segment.index).slice(0, BATCH);
  }

  #give(row, offer, version) {
    row.first ??= offer.text; // so that a word which changes back loses its mark
    if (row.element && offer.text !== row.first) offer.changed = differences(row.first, offer.text).added;
    Object.assign(row, { offer, version });
    this.#sheet.draw(row);
  }

  // Null if there are none for now. The next sync asks again.
  async #ask(rows, prefix = "") {
    const sheet = this.#sheet;
    const { job } = sheet;
    const [sources, contexts, segments] = ["source", "context", "index"].map((name) => rows.map((row) => row.segment[name]));
    const asked = { memory: job.memory, document: job.id, segments, sources, contexts, prefix };
    const isLoading = () => sheet.closed || notify("suggestions", `Loading the memory ${job.memoryName}…`);
    const timer = setTimeout(() => this.#loaded || isLoading(), LOADING_MS);
    try {
      const found = await call("POST", "editor/suggestions", asked, 45);
      this.#loaded = true;
      if (!sheet.closed) clear("suggestions");
      return found;
    } catch (error) {
      if (error.type === "LoadingException") isLoading();
      else if (error.type === "NotFoundException") await job.sync(); // which says that the document is gone
      else if (error.type && !sheet.closed) warn("suggestions", `No suggestions. ${error.message}`);
      return null;
    } finally {
      clearTimeout(timer);
    }
  }
}
