// The chart, the reading and the tables of a run's page. Each takes the state that run.js keeps.
"use strict";

const Views = (() => {
  const MAX_POINTS = 300; // of one line
  const MAX_ROWS = 60;
  const MAX_LABEL = 36; // characters of a tick or a legend's entry
  const MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x", "star"];
  const TICKS = { exponentformat: "power", minorloglabels: "complete" };
  const HEADINGS = { value: "Value", error: "Standard error", exact: "Exact value" };
  const UNSOLVED = "goal not met"; // such a cell's measures are those of the nearest miss
  const { element, escape } = Shell;
  const byId = (id) => document.getElementById(id);

  /** A cell's "value", "error" or "exact" value; null if it has none. */
  const lookUp = (measure, kind, cell) => measure[kind]?.[cell] ?? null;
  const best = (measure, cell) => lookUp(measure, "exact", cell) ?? lookUp(measure, "value", cell);
  const textOf = (key, cell) => key.texts[key.codes[cell]];
  const forChart = (text) => escape(text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL - 1)}…` : text);

  /** As in "n = 10, lambda = 0.5". */
  function place(keys, cell) {
    const given = keys.filter((key) => key.codes[cell] !== key.unset);
    return given.map((key) => `${key.name} = ${textOf(key, cell)}`).join(", ");
  }

  function written(number, digits) {
    if (number === null) return "–";
    if (Number.isInteger(number)) return number.toLocaleString("en-US");
    if (Math.abs(number) < 1e-4) return number.toExponential(digits - 1);
    return number.toLocaleString("en-US", { minimumSignificantDigits: digits, maximumSignificantDigits: digits });
  }

  /** The value, to the second digit of its error; the error; and the exact value. */
  function texts(measure, cell) {
    const [value, error, exact] = ["value", "error", "exact"].map((kind) => lookUp(measure, kind, cell));
    const magnitude = (number) => Math.floor(Math.log10(Math.abs(number)));
    const digits = value && error ? Math.min(Math.max(magnitude(value) - magnitude(error) + 2, 1), 7) : 6;
    return { value: written(value, digits), error: written(error, 2), exact: written(exact, 6) };
  }

  /** The same, as the parts of a sentence. */
  function phrases(measure, cell) {
    const { value, error, exact } = texts(measure, cell);
    const parts = [];
    if (lookUp(measure, "value", cell) !== null) {
      parts.push(lookUp(measure, "error", cell) ? `${value} ± ${error}` : value);
    }
    if (lookUp(measure, "exact", cell) !== null) parts.push(`exact ${exact}`);
    return parts.length ? parts : ["no value in this cell"];
  }

  function reading(data, { measure, cell }) {
    byId("place").textContent = place([...data.keys, ...data.following], cell);
    const numbers = element("strong", {}, phrases(measure, cell).join(", "));
    byId("value").replaceChildren(`${measure.label}: `, numbers, data.unsolved.has(cell) ? ` (${UNSOLVED})` : "");
    const errorNote = lookUp(measure, "error", cell) ? "± is one Monte Carlo standard error. " : "";
    byId("about").textContent = errorNote + place(data.about, cell);
  }

  /** Fill a table with rows of {heading, measure, cell, isCurrent}. */
  function fillTable(table, corner, rows) {
    const isKnown = (kind) => rows.some(({ measure, cell }) => lookUp(measure, kind, cell) !== null);
    const kinds = Object.keys(HEADINGS).filter(isKnown);
    const headings = [corner, ...kinds.map((kind) => HEADINGS[kind])];
    const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
    const body = rows.map(({ heading, measure, cell, isCurrent }) => {
      const numbers = kinds.map((kind) => element("td", {}, texts(measure, cell)[kind]));
      const row = element("tr", {}, element("th", { scope: "row" }, ...heading), ...numbers);
      row.setAttribute("aria-current", isCurrent);
      return row;
    });
    table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...body));
  }

  function cellTable(data, { measure: current, cell }) {
    const rows = data.measures.map((measure) => {
      const name = measure.label === measure.name ? [] : [element("small", {}, measure.name)];
      return { heading: [measure.label, ...name], measure, cell, isCurrent: measure === current };
    });
    fillTable(byId("cell"), "Measure", rows);
  }

  const inOrder = (cells, axis) => cells.toSorted((a, b) => axis.codes[a] - axis.codes[b]);
  const varies = (key, cells) => cells.some((cell) => key.codes[cell] !== key.codes[cells[0]]);

  /** The current cell's line, or the part of it around that cell. */
  function lineTable(data, grid, { measure, axis, cell: current }) {
    const line = inOrder(grid.slice(current, [axis]), axis);
    const first = Math.max(0, Math.min(line.indexOf(current) - MAX_ROWS / 2, line.length - MAX_ROWS));
    const alsoVarying = axis.numbers ? data.following.filter((key) => varies(key, line)) : [];
    const rows = line.slice(first, first + MAX_ROWS).map((cell) => {
      const heading = [textOf(axis, cell), element("small", {}, place(alsoVarying, cell))];
      if (data.unsolved.has(cell)) heading.push(element("small", {}, UNSOLVED));
      return { heading, measure, cell, isCurrent: cell === current };
    });
    const part = line.length > MAX_ROWS ? ` (the nearest ${MAX_ROWS} of ${written(line.length)})` : "";
    byId("along-title").textContent = `The numbers along ${axis.name}${part}`;
    fillTable(byId("line"), axis.name, rows);
  }

  /** At most `most` of some items, evenly spaced and with both ends. */
  function thinned(items, most) {
    if (items.length <= most) return items;
    return Array.from({ length: most }, (_, i) => items[Math.round((i * (items.length - 1)) / (most - 1))]);
  }

  /** Where each of the cells goes across the chart, and Plotly's settings for that axis. */
  function horizontal(axis, cells) {
    const title = { text: forChart(axis.name) };
    const codes = Grid.codesAmong(cells, axis);
    if (axis.numbers && codes.every((code) => axis.numbers[code] !== null)) {
      const scale = axis.is_wide ? { type: "log", minorloglabels: "none" } : { type: "linear" };
      const layout = { title, ...TICKS, ...scale };
      return { isNumeric: true, position: (cell) => axis.numbers[axis.codes[cell]], layout };
    }
    const ranks = new Map(codes.map((code, rank) => [code, rank]));
    const ticks = thinned(codes, 20);
    const layout = {
      title,
      type: "linear",
      range: [-0.5, codes.length - 0.5],
      tickvals: ticks.map((code) => ranks.get(code)),
      ticktext: ticks.map((code) => forChart(axis.texts[code])),
    };
    return { isNumeric: false, position: (cell) => ranks.get(axis.codes[cell]), layout };
  }

  /** One line's traces: its exact values, and its simulated values within two standard errors. */
  function lineTraces({ measure, axis }, across, cells, index, name) {
    const column = (kind) => cells.map((cell) => lookUp(measure, kind, cell));
    const has = (kind) => column(kind).some((number) => number !== null);
    const color = Shell.COLOURS[index];
    const shared = {
      name: forChart(name),
      x: cells.map(across.position),
      customdata: cells,
      cliponaxis: false,
      hoverinfo: "text",
      hovertext: cells.map((cell) => `${forChart(textOf(axis, cell))}: ${phrases(measure, cell).join(", ")}`),
    };
    const mode = across.isNumeric ? "lines+markers" : "markers";
    const exact = {
      ...shared,
      y: column("exact"),
      mode,
      line: { color, width: 2 },
      marker: across.isNumeric ? { color, size: 4 } : { symbol: "line-ew", size: 22, line: { color, width: 3 } },
    };
    const values = {
      ...shared,
      y: column("value"),
      mode: has("exact") ? "markers" : mode,
      line: { color, width: 1.5, dash: "dot" },
      marker: { color, size: cells.length > MAX_ROWS ? 4 : 8, symbol: MARKERS[index] },
      error_y: { array: column("error").map((error) => 2 * error), color, thickness: 1.5, width: 0 },
    };
    if (!has("exact")) return [values];
    return has("value") ? [{ ...exact, showlegend: false }, values] : [exact];
  }

  function captions(data, { measure, axis, lines, scale }, cells, isThinned) {
    const alsoVarying = data.following.filter((key) => varies(key, cells)).map((key) => key.name);
    const held = place([...data.keys, ...data.following].filter((key) => !varies(key, cells)), cells[0]);
    const has = (kind) => cells.some((cell) => lookUp(measure, kind, cell));
    const sentences = (...parts) => parts.filter(Boolean).join(" ");
    byId("subject").textContent = `${measure.label}, by ${axis.name}${lines ? ` and ${lines.name}` : ""}`;
    byId("held").textContent = sentences(
      held && `At ${held}.`,
      alsoVarying.length && `These change too: ${alsoVarying.join(", ")}.`,
    );
    byId("how").textContent = sentences(
      has("error") && "Points are simulated, with bars of two standard errors.",
      has("exact") && "Solid lines are exact.",
      cells.some((cell) => data.unsolved.has(cell) && best(measure, cell) !== null) &&
        "A cross marks the nearest miss of a goal that was not met.",
      cells.some((cell) => best(measure, cell) === null) && "Cells with no value are left out.",
      scale === "log" && cells.some((cell) => best(measure, cell) <= 0) && "A log scale cannot show 0 or less.",
      isThinned && `Each line shows ${MAX_POINTS} evenly spaced cells; the controls reach them all.`,
      "The ring marks the cell that is read below.",
    );
  }

  /** A line for each value of a key. Where the key is not set, the line is named for what is. */
  function splitIntoLines(data, cells, key) {
    return Grid.codesAmong(cells, key).map((code) => {
      const own = cells.filter((cell) => key.codes[cell] === code);
      const inItsPlace = data.following.filter((other) => varies(other, cells) && !varies(other, own));
      const name = code === key.unset ? place(inItsPlace, own[0]) : place([key], own[0]);
      return { index: code, name: key.name === "name" || !name ? key.texts[code] : name, cells: own };
    });
  }

  function chart(data, grid, state) {
    const { measure, axis, lines, scale, cell: current } = state;
    const cells = inOrder(grid.slice(current, [axis, lines]), axis);
    const across = horizontal(axis, cells);
    const groups = lines ? splitIntoLines(data, cells, lines) : [{ index: 0, name: "", cells }];
    const traces = groups.flatMap((group) =>
      lineTraces(state, across, thinned(group.cells, MAX_POINTS), group.index, group.name),
    );
    const misses = groups.flatMap((group) => thinned(group.cells, MAX_POINTS)).filter((cell) => data.unsolved.has(cell));
    if (misses.length) {
      traces.push({
        name: UNSOLVED,
        x: misses.map(across.position),
        y: misses.map((cell) => best(measure, cell)),
        mode: "markers",
        marker: { symbol: "x-thin", size: 14, line: { color: "#1c2128", width: 2 } },
        hoverinfo: "skip",
        cliponaxis: false,
      });
    }
    const ring = {
      x: [across.position(current)],
      y: [best(measure, current)],
      mode: "markers",
      marker: { symbol: "circle-open", size: 20, color: "#1c2128", line: { width: 2 } },
      hoverinfo: "skip",
      cliponaxis: false,
      showlegend: false,
    };
    captions(data, state, cells, groups.some((group) => group.cells.length > MAX_POINTS));
    return Shell.draw(byId("chart"), [...traces, ring], {
      showlegend: Boolean(lines),
      hovermode: "closest",
      xaxis: across.layout,
      yaxis: { title: { text: escape(measure.name), standoff: 10 }, type: scale, rangemode: "tozero", ...TICKS },
    });
  }

  return { textOf, reading, cellTable, lineTable, chart };
})();
