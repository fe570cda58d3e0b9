// Finding cells. A cell is a row number of the summary, so the page can only ever be at one that exists.
"use strict";

class Grid {
  /** `keys` tell all the cells apart. Each has `codes`: for every cell, the index of its value. */
  constructor(keys, count) {
    this.keys = keys;
    this.cells = Array.from({ length: count }, (_, cell) => cell);
  }

  /** The cells that agree with `cell` in these keys. */
  sharing(cell, keys) {
    return keys.reduce((cells, key) => cells.filter((other) => key.codes[other] === key.codes[cell]), this.cells);
  }

  /** The cells that differ from `cell` in nothing but the `free` keys. */
  slice(cell, free) {
    return this.sharing(cell, this.keys.filter((key) => !free.includes(key)));
  }

  /** The codes that a key has in some cells, in order. */
  static codesAmong(cells, key) {
    return [...new Set(cells.map((cell) => key.codes[cell]))].sort((a, b) => a - b);
  }

  /** The codes that a key's control offers: those that go with the keys above it. */
  offered(cell, key) {
    return Grid.codesAmong(this.sharing(cell, this.keys.slice(0, this.keys.indexOf(key))), key);
  }

  /** The cell that has the code `wanted(key)` for each key in turn, or else the nearest code there is. */
  nearest(wanted) {
    let cells = this.cells;
    for (const key of this.keys) {
      const goal = wanted(key);
      const closer = (best, code) => (Math.abs(code - goal) < Math.abs(best - goal) ? code : best);
      const found = Grid.codesAmong(cells, key).reduce(closer);
      cells = cells.filter((cell) => key.codes[cell] === found);
    }
    return cells[0];
  }

  /** Where a move of one key's control leads. */
  moved(cell, movedKey, code) {
    return this.nearest((key) => (key === movedKey ? code : key.codes[cell]));
  }
}
