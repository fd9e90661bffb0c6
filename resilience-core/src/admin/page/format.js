// What only the browser can put into words: times in its reader's zone, and the numbers of a chart.

const EXACT = new Intl.NumberFormat("en");
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Each level has a shape of its own, so that none depends on colour. */
const MARKS = { failing: "✕", strained: "▲", held: "■", past: "↺", well: "✓", idle: "○" };

const exact = (number) => EXACT.format(number);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const markView = (level) => h("span.mark", { "aria-hidden": true }, MARKS[level]);

/** A moment, with its day unless that is today. */
function clock(ms) {
  const isToday = new Date(ms).toDateString() === new Date().toDateString();
  return isToday ? TIME.format(ms) : `${DAY.format(ms)}, ${TIME.format(ms)}`;
}

/** One of the server's sentences. */
function textView(parts) {
  return parts.map((part) => {
    if (typeof part === "string") return part;
    if ("code" in part) return h("code", part.code);
    return "quote" in part ? userText(part.quote) : clock(known.view.time_ms - part.ago_ms);
  });
}
