// What every page shares: its start, its controls, its address and its charts.
"use strict";

const Shell = (() => {
  // Okabe and Ito's colours, as in simlab's figures.
  const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777"];
  const ADDRESS_DELAY_MS = 100; // browsers refuse an address that changes too often
  let controlCount = 0;
  let addressTimer;

  async function unpack(id) {
    const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).text();
  }

  /** Load Plotly and call `main(data)`. When that is done, the body has the attribute `data-ready`. */
  async function start(main) {
    try {
      const [plotly, data] = await Promise.all([unpack("packed-plotly"), unpack("packed-data")]);
      document.head.append(element("script", {}, plotly));
      await main(JSON.parse(data));
      document.body.dataset.ready = "";
    } catch (error) {
      const failure = document.getElementById("failure");
      failure.textContent = `This page could not start (${error.message}). It needs a browser of 2023 or later.`;
      failure.hidden = false;
      throw error;
    }
  }

  /** A new element. A child that is a string stays text. */
  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function labelled(parent, name, label, input, ...between) {
    Object.assign(input, { id: `control-${controlCount++}`, name });
    const caption = element("label", { htmlFor: input.id }, label);
    const box = element("div", { className: "control" }, caption, ...between, input);
    parent.append(box);
    return box;
  }

  /**
   * Add a labelled slider to `parent`, and return {box, input, show}.
   * `show(texts, index)` gives it a stop for each text, and puts it at one. A move calls `onMove(index)`.
   */
  function slider(parent, name, label, onMove) {
    const input = element("input", { type: "range", min: 0, step: 1 });
    const output = element("output", { ariaHidden: "true" }); // the slider itself says its value
    input.addEventListener("input", () => onMove(input.valueAsNumber));
    function show(texts, index) {
      input.max = texts.length - 1;
      input.value = index;
      input.setAttribute("aria-valuetext", texts[index]);
      output.textContent = texts[index];
    }
    return { box: labelled(parent, name, label, input, output), input, show };
  }

  /** The same as `slider`, as a menu. */
  function select(parent, name, label, onMove) {
    const input = element("select");
    let shown = [];
    input.addEventListener("change", () => onMove(input.selectedIndex));
    function show(texts, index) {
      if (texts.length !== shown.length || texts.some((text, i) => text !== shown[i])) {
        input.replaceChildren();
        texts.forEach((text) => input.add(new Option(text)));
        shown = texts;
      }
      input.selectedIndex = index;
    }
    return { box: labelled(parent, name, label, input), input, show };
  }

  /** Call `restore(URLSearchParams)` now, and whenever the reader changes the address. It may hold anything. */
  function followAddress(restore) {
    const read = () => restore(new URLSearchParams(location.hash.slice(1)));
    addEventListener("hashchange", () => {
      clearTimeout(addressTimer);
      read();
    });
    return read();
  }

  /** Put the state, an object or a list of pairs, in the address. */
  function saveAddress(state) {
    clearTimeout(addressTimer);
    const save = () => history.replaceState(null, "", `#${new URLSearchParams(state)}`);
    addressTimer = setTimeout(save, ADDRESS_DELAY_MS);
  }

  /** Text for a chart, where Plotly would read tags and entities. */
  function escape(text) {
    return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  }

  /** Draw or redraw a chart in the common style. Users' text must have been through `escape`. */
  function draw(chart, traces, layout = {}) {
    const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "#eaeef2", linecolor: "#8c959f" };
    const styled = {
      font: { family: "system-ui, sans-serif", size: 13, color: "#1c2128" },
      colorway: COLOURS,
      margin: { l: 55, r: 15, t: 10, b: 45 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      dragmode: false,
      ...layout,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    };
    return Plotly.react(chart, traces, styled, { displayModeBar: false, responsive: true });
  }

  return { COLOURS, start, element, slider, select, followAddress, saveAddress, escape, draw };
})();
