// The gauge and the charts. The traffic's layers are solid, striped and pale, so that they
// differ without colour.

const CHART_WIDTH = 270;
const CHART_HEIGHT = 34;
/** A young process is not stretched over the whole width. */
const MIN_CHART_STEPS = 12;

const chartSteps = () => Math.max(known.history.steps, MIN_CHART_STEPS);
const chartSpan = () => duration(chartSteps() * known.history.step_ms);

function gaugeView({ fill, mark, text, limit }) {
  const along = (share) => `${(100 * Math.min(1, Math.max(0, share))).toFixed(1)}%`;
  return h(
    "span.gauge",
    h("span.caption", h("b", text), h("span", limit)),
    h(
      "svg",
      { "aria-hidden": true },
      h("rect.track", { y: 3, width: "100%", height: 6, rx: 3 }),
      h("rect.fill", { y: 3, width: along(fill), height: 6, rx: 3 }),
      mark ? h("rect.threshold", { x: along(mark), width: 2, height: 12 }) : null,
    ),
  );
}

function trafficView({ id, policy, stats, last_minute: recent }, isInSight) {
  const silence = stats.state === "disabled" ? "calls are not counted" : "no calls in the last minute";
  const word = POLICIES[policy].intervened;
  const entry = (layer, number, text) => (number > 0 ? h(`span.legend.${layer}`, `${count(number)} ${text}`) : null);
  const series = known.history.series.get(id);
  return h(
    "span.traffic",
    isInSight ? chartView(series) : h("svg.chart"),
    h(
      "span.caption",
      h("span", recent.calls > 0 ? `${plural(recent.calls, "call")} in the last minute` : silence),
      entry("failed", recent.failed, "failed"),
      entry("intervened", recent.intervened, word),
    ),
    limitView(series?.own_limit),
  );
}

/** The limit that an instance set itself, on the traffic's time axis but with a scale of its own. */
function limitView(limits) {
  if (!limits?.some(Boolean)) return null;
  const [low, peak] = [Math.min(...limits.filter(Boolean)), Math.max(...limits)];
  const label = `Its own limit: ${low < peak ? `${count(low)} to ` : ""}${plural(peak, "call")} at once`;
  return h(
    "span.own-limit",
    h("svg.chart", { role: "img", "aria-label": label }, h("path.limit", { d: outline(limits, peak) })),
    h("span.caption", label),
  );
}

function chartView(series) {
  const { calls = [], failed = [], intervened = [] } = series ?? {};
  const troubled = failed.map((number, step) => number + intervened[step]);
  const peak = Math.max(0, ...calls, ...troubled);
  const label = `Calls in the last ${chartSpan()}: at most ${exact(peak)} in ${duration(known.history.step_ms)}`;
  const layer = (name, numbers) => h(`path.${name}`, { d: outline(numbers, peak) });
  // No `viewBox`, which would stretch the stripes: the style sheet fixes the width instead.
  return h(
    "svg.chart",
    { role: "img", "aria-label": label },
    layer("calls", calls),
    layer("intervened", troubled),
    layer("failed", failed),
  );
}

/** The outline of one bar a step, the newest at the right edge. Even one call gets two pixels. */
function outline(numbers, peak) {
  if (!numbers.some(Boolean)) return "";
  const width = CHART_WIDTH / chartSteps();
  const left = (step) => (CHART_WIDTH - (numbers.length - step) * width).toFixed(1);
  const top = (number) => CHART_HEIGHT - (number > 0 ? Math.max(2, Math.round((CHART_HEIGHT * number) / peak)) : 0);
  const bars = numbers.map((number, step) => `V${top(number)}H${left(step + 1)}`);
  return `M${left(0)} ${CHART_HEIGHT}${bars.join("")}V${CHART_HEIGHT}Z`;
}
