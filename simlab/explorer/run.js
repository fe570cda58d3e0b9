// The page of a run: its state, the controls that change it, and the address that keeps it.
"use strict";

Shell.start(async (data) => {
  const SCALES = ["linear", "log"];
  const byId = (id) => document.getElementById(id);
  const named = (items, name) => items.find((item) => item.name === name);
  data.unsolved = new Set(data.unsolved);
  const grid = new Grid(data.keys, data.cells);
  const state = { measure: null, axis: null, lines: null, scale: null, cell: 0 };

  /** The keys that can have a line for each value. */
  const lineKeys = (axis) => data.keys.filter((key) => key !== axis && key.texts.length <= Shell.COLOURS.length);
  const addressName = (key) => `at.${key.name}`;

  /** Take from an address what makes sense in it, and the defaults for the rest. */
  function restore(address) {
    state.measure = named(data.measures, address.get("measure")) ?? data.measures[0];
    state.axis = named(data.keys, address.get("axis")) ?? named(data.keys, data.axis);
    const candidates = lineKeys(state.axis);
    state.lines = address.has("lines") ? named(candidates, address.get("lines")) : candidates[0];
    state.scale = SCALES.includes(address.get("scale")) ? address.get("scale") : state.measure.scale;
    state.cell = grid.nearest((key) => {
      const code = key.texts.indexOf(address.get(addressName(key)));
      const usual = key.numbers ? Math.floor((key.texts.length - 1) / 2) : 0;
      return code >= 0 ? code : usual;
    });
    return show();
  }

  function change(changes) {
    Object.assign(state, changes);
    if (state.lines === state.axis) state.lines = undefined;
    Shell.saveAddress([
      ["measure", state.measure.name],
      ["axis", state.axis?.name ?? ""],
      ["lines", state.lines?.name ?? ""],
      ["scale", state.scale],
      ...data.keys.map((key) => [addressName(key), Views.textOf(key, state.cell)]),
    ]);
    show();
  }

  const panel = byId("controls");
  const measureMenu = Shell.select(panel, "measure", "Measure", (index) =>
    change({ measure: data.measures[index], scale: data.measures[index].scale }),
  );
  const axisMenu = Shell.select(panel, "axis", "Along", (index) => change({ axis: data.keys[index] }));
  const linesMenu = Shell.select(panel, "lines", "A line for each", (index) =>
    change({ lines: lineKeys(state.axis)[index - 1] }),
  );
  const scaleMenu = Shell.select(panel, "scale", "Scale", (index) => change({ scale: SCALES[index] }));
  const keyPanel = panel.appendChild(Shell.element("div", { id: "keys" }));
  const keyControls = data.keys.map((key) => {
    const move = (index) => change({ cell: grid.moved(state.cell, key, grid.offered(state.cell, key)[index]) });
    const add = key.numbers ? Shell.slider : Shell.select;
    return { key, ...add(keyPanel, addressName(key), key.name, move) };
  });

  function showControls() {
    const candidates = lineKeys(state.axis);
    measureMenu.show(data.measures.map((measure) => measure.label), data.measures.indexOf(state.measure));
    axisMenu.show(data.keys.map((key) => key.name), data.keys.indexOf(state.axis));
    linesMenu.show(["(one line)", ...candidates.map((key) => key.name)], candidates.indexOf(state.lines) + 1);
    linesMenu.box.hidden = candidates.length === 0;
    scaleMenu.show(SCALES, SCALES.indexOf(state.scale));
    for (const control of keyControls) {
      const { key } = control;
      const codes = grid.offered(state.cell, key);
      control.show(codes.map((code) => key.texts[code]), codes.indexOf(key.codes[state.cell]));
      control.input.disabled = codes.length === 1;
    }
  }

  function show() {
    showControls();
    Views.reading(data, state);
    Views.cellTable(data, state);
    if (!state.axis) return;
    Views.lineTable(data, grid, state);
    return Views.chart(data, grid, state);
  }

  const isOneCell = data.keys.length === 0;
  for (const part of [byId("figure"), byId("along"), scaleMenu.box, keyPanel]) part.hidden = isOneCell;
  axisMenu.box.hidden = data.keys.length < 2;
  byId("every").open = isOneCell;
  await Shell.followAddress(restore);
  if (!isOneCell) byId("chart").on("plotly_click", ({ points }) => change({ cell: points[0].customdata }));
});
