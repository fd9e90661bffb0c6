// One instance: its row, and what opening the row shows.

const MAX_OWN_CHANGES = 6;

const SOURCES = {
  defaults: "file, defaults",
  attribute: "code",
  table: "file",
  environment: "environment",
};

/** The stats that the row has put into words already. */
const SHOWN_IN_ROW = new Set(["state", "reason", "failed_trial", "since_ms", "cooldown_left_ms", "failure_rate", "slow_call_rate", "open_keys"]);

const markView = (level) => h("span.mark", { "aria-hidden": true }, LEVELS[level].mark);

function rowView(instance, isInSight) {
  const { level, word, name, policy, critical, why, notes = [], gauge } = instance;
  return h(
    "summary",
    h(`span.badge.${level}`, markView(level), word),
    h(
      "span.about",
      h("span.title", userText(name), " ", h("span.policy", words(policy)), " ", critical ? h("span.critical", "critical") : null),
      why ? h("span.why", why) : null,
      notes.filter(Boolean).map((note) => h("span.note", note)),
    ),
    gaugeView(gauge),
    trafficView(instance, isInSight),
  );
}

function detailView(instance) {
  const { id, policy, stats, settings, sources, keys, functions } = instance;
  const counters = [
    ...Object.entries(stats).filter(([name, value]) => !SHOWN_IN_ROW.has(name) && value !== null),
    ...Object.entries(keys ?? {}).map(([name, value]) => [`keys ${name}`, value]),
  ];
  const changes = known.status.recent_changes.filter((change) => idOf(change) === id);
  const section = (title, ...content) => h("section", h("h3", title), ...content);
  const settingRow = ([name, value]) =>
    h("tr", h("th", h("code", name)), h("td", value), h("td.muted", SOURCES[sources[name]] ?? "default"));
  const functionItem = (path) =>
    h("li", h("button.link", { type: "button", "data-filter": path, title: "Show all policies of this function" }, path));
  return h(
    "div.detail",
    policy === "circuit_breaker" ? controlsView() : null,
    section("Settings", h("table", h("tbody", Object.entries(settings).map(settingRow)))),
    section("Counters", h("table", h("tbody", counters.map(([name, value]) => h("tr", h("th", words(name)), h("td", exact(value))))))),
    h(
      "div",
      section("Used by", functions.length > 0 ? h("ul", functions.map(functionItem)) : h("p.muted", "No annotated function.")),
      keys ? section("Keys", keysView(known.keys.get(id))) : null,
      changes.length > 0 ? section("Changes", h("ol.changes", changes.slice(-MAX_OWN_CHANGES).reverse().map(changeView))) : null,
    ),
  );
}

function controlsView() {
  if (!known.status.has_controls) return h("p.controls.muted", "There are no controls, as the service has set no admin token.");
  const button = ([action, { label }]) => h("button", { type: "button", "data-action": action }, `${label}…`);
  return h("div.controls", Object.entries(ACTIONS).map(button));
}

function keysView(listing) {
  if (!known.token) return h("p.muted", "Keys are shown only with the admin token.");
  if (!listing) return h("p.muted", "Loading…");
  const { keys, total } = listing;
  const state = (key) => STATES[key.state] ?? ("in_flight" in key ? `${count(key.in_flight)} in use` : `${count(key.available)} left`);
  return h(
    "div",
    h("div.keys", { tabindex: 0 }, h("table", h("tbody", keys.map((key) => h("tr", h("th", userText(key.key)), h("td", state(key))))))),
    h("p.muted", total > keys.length ? `The worst ${keys.length} of ${exact(total)}.` : `${plural(total, "key")}, worst first.`),
  );
}

function changeView({ type, time_ms, policy, name, keyed, key, setting, from, to, reason, cause }) {
  const isState = type === "state_changed";
  const moment = new Date(time_ms).toISOString();
  const isAlarming = cause || to === "forced_open";
  return h(
    isAlarming ? "li.alarming" : "li",
    h("time", { datetime: moment, title: moment }, clock(time_ms)),
    h(
      "div",
      h("div.subject", userText(name)),
      keyed ? h("div.muted", key === undefined ? "one key" : userText(key)) : null,
      isState
        ? h("div", h("b", STATES[to]), `: ${reason}`)
        : h("div", `${words(policy)} `, h("code", setting), `: ${from} → `, h("b", to)),
    ),
  );
}
