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
    if (target.open && (row?.detail.has_keys || known.view.fleet)) refresh();
  },
  { capture: true },
);

for (const type of ["pointerdown", "pointermove"]) {
  document.addEventListener(type, ({ target, clientX }) => {
    const chart = target.closest?.(".chart");
    if (chart) showBar(chart, rowAround(chart).traffic, clientX);
    else hideBar();
  });
}
document.addEventListener("scroll", hideBar);

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, dialog *")) return;
  event.preventDefault();
  byId("filter").select();
});

// Browsers slow the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || refresh());

poll();
