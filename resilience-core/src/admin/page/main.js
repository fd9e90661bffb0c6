// What the reader does.

render(byId("host"), location.host);

document.querySelector(".toolbar").addEventListener("input", () => {
  turnTo(0);
  refresh();
});

for (const way of ["previous", "next"]) {
  byId(way).addEventListener("click", async () => {
    turnTo(known.view.pager[way]);
    await refresh();
    document.querySelector(".instances").scrollIntoView();
  });
}

byId("lock").addEventListener("click", async () => {
  if (known.token) lock();
  else await unlock();
  renderPage();
  refresh();
});

byId("dismiss").addEventListener("click", () => (byId("notice").hidden = true));

byId("list").addEventListener("click", (event) => {
  const { target } = event;
  const { action, filter } = target.dataset;
  if (action) {
    const element = target.closest("details");
    const key = target.closest("[data-key]")?.dataset.key;
    takeUp(() => {
      const detail = rowAround(element)?.detail;
      const subject = key === undefined ? detail : detail?.keys?.worst.find((found) => found.key === key);
      return subject?.offers.find((offer) => offer.action === action);
    });
  } else if (filter) {
    byId("filter").value = filter;
    byId("policy").value = "";
    byId("only-trouble").checked = false;
    turnTo(0);
    refresh();
  } else if (target.closest(".chart")) {
    // A tap on a chart reads it, and leaves its row as it is.
    event.preventDefault();
  }
});

byId("list").addEventListener("input", refresh);

// `toggle` does not bubble, so it is caught on its way down.
byId("list").addEventListener(
  "toggle",
  ({ target }) => {
    const row = rowAround(target);
    if (row) renderRow(row);
    if (target.open) refresh();
  },
  { capture: true },
);

for (const type of ["pointerdown", "pointermove"]) {
  document.addEventListener(type, ({ target, clientX: x, clientY: y }) => moveCursor(target.closest?.(".chart") ? { x, y } : null));
}
// A finger that is lifted leaves the bar in view, but one that scrolls does not.
document.addEventListener("pointercancel", () => moveCursor(null));
document.documentElement.addEventListener("mouseleave", () => moveCursor(null));
document.addEventListener("scroll", renderBar);

document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".chart:focus-visible")) moveCursor({ chart: target, stepsBack: 0 });
});
document.addEventListener("focusout", ({ target }) => {
  if (cursor?.chart === target) moveCursor(null);
});

byId("list").addEventListener("keydown", (event) => {
  const { target: chart, key } = event;
  if (!chart.matches(".chart")) return;
  if (key === "Escape") return moveCursor(null);
  const steps = { ArrowLeft: 1, ArrowRight: -1, Home: Infinity, End: -Infinity }[key];
  if (steps === undefined) return;
  event.preventDefault();
  moveCursor({ chart, stepsBack: onAxis((cursor?.stepsBack ?? 0) + steps) });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, dialog *")) return;
  event.preventDefault();
  byId("filter").select();
});

// Browsers slow the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || refresh());

poll();
