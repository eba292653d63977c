// A list of any length. Its rows come in blocks, and a block far from the window is only a gap of its height.

import { make } from "./dom.js";

const BLOCK = 25;
const GUESSED_HEIGHT = 48; // of a row that has never been shown

export class Scroller {
  #list = make("div", { id: "segments", role: "list", ariaLabel: "Segments" });
  #blocks = [];
  #places = new Map();
  #kept; // the block with the caret, which would lose the focus if it were emptied
  #blockWatcher;
  #rowWatcher;
  element = make("div", { id: "sheet" }, this.#list);
  rows = [];
  visible = new Set();

  constructor(onScroll) {
    const watching = (margin, seen) => new IntersectionObserver(seen, { root: this.element, rootMargin: margin });
    this.#blockWatcher = watching("1000px", (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) this.#fill(target);
        else if (target !== this.#kept) this.#empty(target);
      }
    });
    this.#rowWatcher = watching("100px", (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (target.isConnected) this.visible[isIntersecting ? "add" : "delete"](target.row);
      }
      onScroll();
    });
  }

  close() {
    this.#blockWatcher.disconnect();
    this.#rowWatcher.disconnect();
  }

  list(rows) {
    this.close();
    this.visible.clear();
    for (const row of this.rows) row.discard();
    this.rows = rows;
    this.#places = new Map(rows.map((row, place) => [row, place]));
    this.#blocks = Array.from({ length: Math.ceil(rows.length / BLOCK) }, (_, number) => {
      const block = make("div", { rows: rows.slice(number * BLOCK, (number + 1) * BLOCK) });
      block.style.height = `${GUESSED_HEIGHT * block.rows.length}px`;
      this.#blockWatcher.observe(block);
      return block;
    });
    this.#list.replaceChildren(...this.#blocks);
  }

  // Undefined if the row is not listed.
  placeOf(row) {
    return this.#places.get(row);
  }

  // Gives the row its elements, until another is kept. Its neighbours get theirs too, or they would push it out of view.
  keep(row) {
    const number = Math.floor(this.placeOf(row) / BLOCK);
    this.#kept = this.#blocks[number];
    for (const block of this.#blocks.slice(Math.max(0, number - 1), number + 2)) this.#fill(block);
  }

  #fill(block) {
    if (block.firstChild || !block.isConnected) return;
    block.style.height = "";
    for (const row of block.rows) {
      const element = Object.assign(row.build(), { ariaPosInSet: this.placeOf(row) + 1, ariaSetSize: this.rows.length });
      this.#rowWatcher.observe(block.appendChild(element));
    }
    // It is then reported anew, and so emptied if the window never comes near.
    this.#blockWatcher.unobserve(block);
    this.#blockWatcher.observe(block);
  }

  #empty(block) {
    if (!block.firstChild || !block.isConnected) return;
    block.style.height = `${block.getBoundingClientRect().height}px`;
    for (const row of block.rows) {
      this.#rowWatcher.unobserve(row.element);
      this.visible.delete(row);
      row.discard();
    }
    block.replaceChildren();
  }
}
