// The lesson on the paradox. It looks up the numbers of lesson_tables.py, and draws them.
"use strict";

const INK = { null: Shell.COLOURS[0], effect: Shell.COLOURS[1], data: "#1c2128", guide: "#57606a" };
const FIXED_MARGIN = { automargin: false }; // measuring the labels at each move would slow it
const MARKS_IN_ROW = 60;
const MARK_SIZE = 10;
const DOT = "m1 5a4 4 0 0 0 8 0a4 4 0 0 0 -8 0";
// The mark for each pair of verdicts, in the order of the table of studies.
const SHAPES = { neither: DOT, "bayesian-only": "m5 0l5 9h-10z", "frequentist-only": "m0.5 0.5h9v9h-9z", both: DOT };
const PAIRS = Object.keys(SHAPES);

const byId = (id) => document.getElementById(id);
const withCommas = (value) => value.toLocaleString("en-US");
const rounded = (value, digits) => value.toLocaleString("en-US", { maximumSignificantDigits: digits });

function percent(probability) {
  if (probability > 0.999) return "over 99.9%";
  if (probability < 0.001) return "under 0.1%";
  return probability.toLocaleString("en-US", { style: "percent", minimumFractionDigits: 1 });
}

const SLIDERS = {
  n: { label: "Sample size n", text: withCommas },
  p_value: { label: "Your p-value", text: (p) => rounded(p, 3) },
  scale: { label: "Prior's scale under H1", text: (scale) => `${scale} sd` },
  prior_null: { label: "P(H0) before the data", text: (probability) => `${rounded(100 * probability, 2)}%` },
  margin: { label: "Frequentist's margin", text: (margin) => (margin ? `±${margin} sd` : "none") },
};

/** The numbers at the sliders' stops. `at` holds the index of each stop. */
function lookUp({ stops, tables }, at) {
  const { n, p_value: p, scale, prior_null: prior, margin } = at;
  return {
    n: stops.n[n],
    pValue: stops.p_value[p],
    priorNull: stops.prior_null[prior],
    margin: stops.margin[margin],
    z: tables.zObserved[p],
    estimate: tables.estimate[n][p],
    bf01: tables.bf01[n][p][scale],
    bf10: tables.bf10[n][p][scale],
    posterior: tables.posteriorNull[n][p][scale][prior],
    frequentistRejects: tables.frequentistRejects[n][p][margin],
    bayesianRejects: tables.bayesianRejects[n][p][scale][prior],
    curve: tables.posteriorNull.map((atN) => atN[p][scale][prior]),
    prediction: tables.predictionEffect[n][scale],
    heightNull: tables.heightNull[p],
    heightEffect: tables.heightEffect[n][p][scale],
    studies: tables.studies[n][scale][prior][margin],
  };
}

const pairOf = (view) => 2 * view.frequentistRejects + view.bayesianRejects;

function writeFinding(view) {
  byId("verdict").textContent = [
    "They agree: both keep H0.",
    "They disagree: only the Bayesian rejects H0.",
    "The paradox: only the frequentist rejects H0.",
    "They agree: both reject H0.",
  ][pairOf(view)];
  const byLevel = `p = ${rounded(view.pValue, 3)} is ${view.frequentistRejects ? "under" : "over"} 0.05`;
  const byMargin = `its 95% interval ${view.frequentistRejects ? "lies outside" : "meets"} the margin`;
  const [ratio, better, worse] = view.bf01 >= 1 ? [view.bf01, "H0", "H1"] : [view.bf10, "H1", "H0"];
  const factor = rounded(ratio, 3);
  const isEven = factor === rounded(1, 3);
  const belief = `${rounded(100 * view.priorNull, 2)}%`;
  const weighing = isEven
    ? `about as likely under H0 as under H1, which leaves the probability of H0 near ${belief}`
    : `${factor} times as likely under ${better} as under ${worse}, ` +
      `which takes the probability of H0 from ${belief} to ${percent(view.posterior)}`;
  byId("reasons").textContent =
    `Your study of ${withCommas(view.n)} observations lands ${rounded(view.estimate, 2)} sd from no effect, ` +
    `and ${view.margin ? byMargin : byLevel}. The data are ${weighing}.`;
  byId("bayes-factor").textContent = isEven ? "about 1, for neither" : `${factor} for ${better}`;
  byId("finding").classList.toggle("disagree", view.frequentistRejects !== view.bayesianRejects);
}

function drawCurve({ stops }, view) {
  const corner = { xref: "paper", showarrow: false, font: { color: INK.guide }, bgcolor: "#ffffffcc" };
  const line = { color: INK.null, width: 3, shape: "spline" };
  const dot = { color: INK.data, size: 12, line: { color: "white", width: 2 } };
  return Shell.draw(
    byId("curve"),
    [
      { x: stops.n, y: view.curve, mode: "lines", line },
      { x: [view.n], y: [view.posterior], mode: "markers", marker: dot, cliponaxis: false },
    ],
    {
      showlegend: false,
      margin: { l: 68, r: 25, t: 10, b: 45 },
      hovermode: false,
      xaxis: {
        title: { text: "sample size n" },
        type: "log",
        range: [0.9, 9.1],
        tickvals: [10, 1e3, 1e6, 1e9],
        ticktext: ["10", "1,000", "million", "billion"],
        tickangle: 0,
        ...FIXED_MARGIN,
      },
      yaxis: { ...FIXED_MARGIN, title: { text: "P(H0 given the data)" }, range: [-0.02, 1.04], tickformat: ".0%", dtick: 0.25 },
      shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: 0.5, y1: 0.5, line: { color: INK.guide, width: 1, dash: "dot" } }],
      annotations: [
        { ...corner, x: 1, y: 0.5, yanchor: "bottom", yshift: 1, text: "↑ Bayesian keeps H0" },
        { ...corner, x: 1, y: 0.5, yanchor: "top", yshift: -1, text: "↓ Bayesian rejects H0" },
      ],
    },
  );
}

function drawPredictions({ tables }, view) {
  const dots = { color: [INK.null, INK.effect], symbol: ["circle", "diamond"], size: 11 };
  return Shell.draw(
    byId("predictions"),
    [
      { name: "H0 predicts", x: tables.zScores, y: tables.predictionNull, mode: "lines", line: { color: INK.null, width: 3 } },
      { name: "H1 predicts", x: tables.zScores, y: view.prediction, mode: "lines", line: { color: INK.effect, width: 3, dash: "dash" } },
      { x: [view.z, view.z], y: [view.heightNull, view.heightEffect], mode: "markers", marker: dots, showlegend: false },
    ],
    {
      margin: { l: 68, r: 15, t: 34, b: 45 },
      hovermode: false,
      xaxis: { ...FIXED_MARGIN, title: { text: "result, in standard errors from 0 (z)" }, range: [-5, 5], dtick: 2 },
      yaxis: { ...FIXED_MARGIN, title: { text: "density (log scale)" }, type: "log", range: [-6.5, 0.3], dtick: 1, exponentformat: "power" },
      shapes: [{ type: "line", yref: "paper", x0: view.z, x1: view.z, y0: 0, y1: 1, layer: "below", line: { color: INK.data, width: 1 } }],
      annotations: [{ x: view.z, y: 1, yref: "paper", xanchor: "right", yanchor: "top", text: "your data", showarrow: false }],
    },
  );
}

/** Rows of marks, with one path for each pair of verdicts: a thousand elements would be slow to redraw. */
function drawMarks(svg, counts) {
  let place = 0;
  PAIRS.forEach((pair, i) => {
    let outline = "";
    for (const end = place + counts[i]; place < end; place++) {
      outline += `M${MARK_SIZE * (place % MARKS_IN_ROW)} ${MARK_SIZE * Math.floor(place / MARKS_IN_ROW)}${SHAPES[pair]}`;
    }
    svg.children[i].setAttribute("d", outline);
  });
  svg.setAttribute("viewBox", `0 0 ${MARK_SIZE * MARKS_IN_ROW} ${MARK_SIZE * Math.ceil(place / MARKS_IN_ROW)}`);
}

/** A block of marks for each truth, and the same counts in the table. */
function drawStudies(view) {
  ["null", "effect"].forEach((truth, row) => {
    const counts = view.studies[row];
    drawMarks(byId(`marks-${truth}`), counts);
    PAIRS.forEach((pair, i) => (byId(`${pair}-${truth}`).textContent = counts[i]));
  });
  PAIRS.forEach((pair, i) => byId(`row-${pair}`).classList.toggle("yours", i === pairOf(view)));
  const [nulls, effects] = view.studies.map((counts) => counts[pairOf(view)]);
  byId("like-yours").textContent =
    nulls + effects
      ? `Your verdicts occur in ${withCommas(nulls + effects)}, and H0 is true in ${nulls} of those.`
      : "Your verdicts occur in hardly any.";
}

Shell.start((data) => {
  const { stops, steps } = data;
  const at = {}; // the index of each slider's stop
  let step = 0;

  const sliders = Object.entries(SLIDERS).map(([name, { label, text }]) => {
    const slider = Shell.slider(byId("sliders"), name, label, (index) => {
      at[name] = index;
      update();
    });
    return { name, texts: stops[name].map(text), show: slider.show };
  });

  const buttons = steps.map(({ title }, index) => {
    const button = Shell.element("button", { type: "button" }, `${index + 1}. ${title}`);
    button.addEventListener("click", () => {
      goTo(index);
      update();
    });
    return button;
  });
  byId("steps").append(...buttons);
  PAIRS.forEach((pair) => byId(`key-${pair}`).setAttribute("d", `M0 0${SHAPES[pair]}`));

  function goTo(index) {
    step = index;
    for (const [name, value] of Object.entries(steps[step].view)) at[name] = stops[name].indexOf(value);
    buttons.forEach((button, i) => (button.ariaCurrent = i === step ? "step" : null));
    byId("step-text").textContent = steps[step].text;
    byId("step-task").textContent = steps[step].task;
  }

  function show() {
    const view = lookUp(data, at);
    sliders.forEach((slider) => slider.show(slider.texts, at[slider.name]));
    const hasMoved = sliders.some(({ name }) => stops[name][at[name]] !== steps[step].view[name]);
    byId("story").classList.toggle("moved", hasMoved);
    writeFinding(view);
    drawStudies(view);
    return Promise.all([drawCurve(data, view), drawPredictions(data, view)]);
  }

  function update() {
    const values = sliders.map(({ name }) => [name, stops[name][at[name]]]);
    Shell.saveAddress([["step", step + 1], ...values]);
    show();
  }

  // A value that is no stop of its slider gives way to the step's own.
  return Shell.followAddress((address) => {
    const index = Number(address.get("step")) - 1;
    goTo(index in steps ? index : 0);
    for (const { name } of sliders) {
      const stop = stops[name].indexOf(parseFloat(address.get(name)));
      if (stop >= 0) at[name] = stop;
    }
    return show();
  });
});
