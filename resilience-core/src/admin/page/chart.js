// The gauge and the charts. The traffic's layers are solid, striped and pale, so that they
// differ without colour.

const CHART_WIDTH = 270;
const CHART_HEIGHT = 34;

function gaugeView({ fill, threshold, text, limit, footnote }) {
  const along = (share) => `${(100 * share).toFixed(1)}%`;
  return h(
    "span.gauge",
    h("span.caption", h("b", text), h("span", limit)),
    h(
      "svg",
      { "aria-hidden": true },
      h("rect.track", { y: 3, width: "100%", height: 6, rx: 3 }),
      h("rect.fill", { y: 3, width: along(fill), height: 6, rx: 3 }),
      threshold ? h("rect.threshold", { x: along(threshold), width: 2, height: 12 }) : null,
    ),
    footnote ? h("span.caption.footnote", footnote) : null,
  );
}

function trafficView({ summary, legend, columns, own_limit }) {
  const entry = ({ column, last_minute }) => (last_minute ? h(`span.legend.${column}`, last_minute) : null);
  return h(
    "span.traffic",
    chartView(columns ?? { calls: [], failed: [], intervened: [] }),
    h("span.caption", h("span", summary), legend.map(entry)),
    own_limit ? limitView(columns?.own_limit ?? [], own_limit) : null,
  );
}

/** The limit that an instance set itself, on the traffic's time axis but with a scale of its own. */
function limitView(limits, label) {
  return h(
    "span.own-limit",
    h("svg.chart", { role: "img", "aria-label": label }, h("path.limit", { d: outline(limits, Math.max(...limits)) })),
    h("span.caption", label),
  );
}

function chartView({ calls, failed, intervened }) {
  const troubled = failed.map((number, step) => number + intervened[step]);
  const peak = Math.max(0, ...calls, ...troubled);
  const label = `Calls in the last ${known.view.axis.span}: at most ${exact(peak)} in one bar`;
  const layer = (name, numbers) => h(`path.${name}`, { d: outline(numbers, peak) });
  // No `viewBox`, which would stretch the stripes: the style sheet fixes the width instead.
  return h(
    "svg.chart",
    { role: "img", "aria-label": label, "aria-describedby": "bar", "aria-keyshortcuts": "ArrowLeft ArrowRight", tabindex: 0 },
    layer("calls", calls),
    layer("intervened", troubled),
    layer("failed", failed),
  );
}

/** The outline of one bar a step, the newest at the right edge. Even one call gets two pixels. */
function outline(numbers, peak) {
  if (!numbers.some(Boolean)) return "";
  const width = CHART_WIDTH / known.view.axis.places;
  const left = (step) => (CHART_WIDTH - (numbers.length - step) * width).toFixed(1);
  const top = (number) => CHART_HEIGHT - (number > 0 ? Math.max(2, Math.round((CHART_HEIGHT * number) / peak)) : 0);
  const bars = numbers.map((number, step) => `V${top(number)}H${left(step + 1)}`);
  return `M${left(0)} ${CHART_HEIGHT}${bars.join("")}V${CHART_HEIGHT}Z`;
}

/** Where the reader reads a chart: `{ x, y }` for a pointer, `{ chart, stepsBack }` for the keyboard, or `null`. */
let cursor = null;

function moveCursor(to) {
  cursor = to;
  renderBar();
}

/** Shows the time and the values of the bar at the cursor. Bars and rows move, so each refresh does this again. */
function renderBar() {
  const chart = cursor && (cursor.chart ?? document.elementFromPoint(cursor.x, cursor.y)?.closest(".chart"));
  const tip = byId("bar");
  tip.hidden = !chart?.isConnected;
  if (tip.hidden) return;
  const { columns, legend } = rowAround(chart).traffic;
  const { time_ms, axis } = known.view;
  const box = chart.getBoundingClientRect();
  const width = CHART_WIDTH / axis.places;
  const stepsBack = onAxis(cursor.stepsBack ?? Math.floor((box.right - cursor.x) / width));
  const value = (column) => columns?.[column]?.at(-1 - stepsBack) ?? 0;
  const end = time_ms - axis.ended_ago_ms - stepsBack * axis.step_ms;
  render(
    tip,
    h("b", `${clock(end - axis.step_ms)} to ${TIME.format(end)}`),
    h("span", `${exact(value("calls"))} ${value("calls") === 1 ? "call" : "calls"}`),
    legend.map(({ column, word }) => (value(column) ? h(`span.legend.${column}`, `${exact(value(column))} ${word}`) : null)),
    value("own_limit") ? h("span", `at most ${exact(value("own_limit"))} at once`) : null,
  );
  // Above the chart, where a finger does not cover it.
  const middle = box.right - (stepsBack + 0.5) * width;
  const left = Math.min(middle - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - 4);
  tip.style.translate = `${Math.max(4, left)}px ${Math.max(4, box.top - tip.offsetHeight - 4)}px`;
}

const onAxis = (stepsBack) => Math.min(known.view.axis.places - 1, Math.max(0, stepsBack));
