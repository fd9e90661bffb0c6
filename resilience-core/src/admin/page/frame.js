// What surrounds the list: the header, the banner and the recent changes.

const connection = {
  refreshedAt: null,
  /** Why what the page shows is old, if it is. */
  problem: null,
};

function renderBanner({ lines: [headline, ...others] }) {
  const detailView = ({ detail, secret }) => {
    const shown = detail ?? ifUnlocked(secret);
    return shown ? h("pre", { tabindex: 0 }, shown) : null;
  };
  const lineView = (line) => h(`li.${line.level}`, markView(line.level), h("div", textView(line.text), detailView(line)));
  byId("verdict").className = headline.level;
  render(
    byId("verdict"),
    markView(headline.level),
    h("div", h("h2", textView(headline.text)), detailView(headline), h("ul", others.map(lineView))),
  );
}

function renderFleet(fleet) {
  byId("fleet").hidden = !fleet;
  if (!fleet) return render(byId("fleet"));
  const { summary, server, warning, replicas, more } = fleet;
  const replicaItem = ({ name, is_self, is_silent }) =>
    h(is_silent ? "li.silent" : "li", userText(name), is_self ? h("b", " this one") : null, is_silent ? h("b", " silent") : null);
  render(
    byId("fleet"),
    h("h2", textView(summary), ifUnlocked(server) ? h("span.muted", " on ", userText(server)) : null),
    ifUnlocked(warning) ? h("p", h("b", "Warning: "), warning) : null,
    h("ul", { tabindex: 0 }, replicas.map(replicaItem), more ? h("li.muted", more) : null),
  );
}

/** A reader who has scrolled down stays with the same change. */
function renderChanges(changes) {
  const list = byId("changes");
  const times = () => [...list.querySelectorAll("time")];
  const topOf = (time) => time.getBoundingClientRect().top;
  const seen = list.scrollTop > 0 ? times().find((time) => topOf(time) >= topOf(list)) : undefined;
  const firstAt = (moment) => times().find(({ dateTime }) => dateTime === moment);
  const moment = seen?.dateTime;
  const top = seen && topOf(firstAt(moment));
  render(list, changes.map(changeView));
  if (seen && firstAt(moment)) list.scrollTop += topOf(firstAt(moment)) - top;
}

/** The header stays in sight, so it has the state too, or says that the state is not known. */
function renderHeader() {
  const { refreshedAt, problem } = connection;
  document.body.classList.toggle("lost", problem !== null);
  byId("lost").hidden = problem === null;
  render(byId("updated"), refreshedAt ? `${problem ? "As of" : "Live,"} ${clock(refreshedAt)}` : "Connecting…");
  render(byId("lost"), problem && [h("strong", sentence(problem)), refreshedAt ? ` What you see is old: it is from ${clock(refreshedAt)}.` : "", " Trying again…"]);
  if (problem) document.title = `? No answer · ${location.host}`;
  if (known.view === null) return;

  const { banner, has_controls } = known.view;
  const [{ level }] = banner.lines;
  if (!problem) document.title = `${MARKS[level]} ${banner.summary} · ${location.host}`;
  byId("state").className = problem ? "idle" : level;
  render(byId("state"), markView(level), banner.summary);
  render(byId("alarms"), banner.alarms.map((alarm) => h("p.alarm", textView(alarm))));
  byId("lock").hidden = !has_controls;
  render(byId("lock"), known.token ? "Lock" : "Unlock…");
}

function renderPage() {
  const { view } = known;
  if (view === null) return renderHeader();
  keepingPlace(() => {
    document.querySelector("main").hidden = false;
    renderHeader();
    renderBanner(view.banner);
    renderFleet(view.fleet);
    render(byId("policy"), [["", "All policies"], ...view.policies].map(([value, label]) => h("option", { value }, label)));
    render(byId("span"), `Calls, last ${view.axis.span}`);
    renderChanges(view.changes);
    renderList(view);
  });
  renderBar();
}
