// One instance: its row, and what opening the row shows.

const sectionView = (title, ...content) => h("section", h("h3", title), ...content);

const errorView = (error) => (ifUnlocked(error) ? h("span.failure", userText(error)) : null);

function rowView({ level, word, name, policy, is_critical, alarm, why, has_error, error, notes, gauge, traffic }) {
  return h(
    "summary",
    h(`span.badge.${level}`, markView(level), word),
    h(
      "span.about",
      h("span.title", userText(name), " ", h("span.policy", policy), " ", is_critical ? h("span.critical", "critical") : null),
      alarm ? h("span.alarm", textView(alarm)) : null,
      why ? h("span.why", textView(why)) : null,
      errorView(error) ?? (has_error && known.view.has_controls ? h("span.note.locked", "Unlock the page to see the error.") : null),
      notes.map((note) => h("span.note", textView(note))),
    ),
    gaugeView(gauge),
    trafficView(traffic),
  );
}

function detailView({ offers, replicas, settings, counters, functions, has_keys, tables, keys, changes }) {
  const settingRow = ({ name, value, source, overruled }) =>
    h("tr", h("th", h("code", name)), h("td", overruled ? h("s", value) : value), h("td.muted", overruled ? `${source}; ${overruled}` : source));
  const functionItem = (path) =>
    h("li", h("button.link", { type: "button", "data-filter": path, title: "Show all policies of this function" }, path));
  return h(
    "div.detail",
    offers.length > 0 ? offersView(offers) : null,
    replicas.length > 0 ? h("section.replicas", h("h3", "Replicas"), h("ul", replicas.map((line) => h("li", textView(line))))) : null,
    has_keys ? h("section.keys", h("h3", "Keys"), keysView(keys)) : null,
    tables.map(tableView),
    sectionView("Settings", h("table.settings", h("tbody", settings.map(settingRow)))),
    sectionView("Counters", h("table.counters", h("tbody", counters.map(([name, value]) => h("tr", h("th", name), h("td", value)))))),
    h(
      "div",
      sectionView("Used by", functions.length > 0 ? h("ul", functions.map(functionItem)) : h("p.muted", "No guarded function.")),
      changes.length > 0 ? sectionView("Changes", h("ol.changes", changes.map(changeView))) : null,
    ),
  );
}

function offersView(offers) {
  if (!known.view.has_controls) return h("p.controls.muted", "There are no controls, as the service has set no admin token.");
  return h("div.controls", offers.map(({ action, label }) => h("button", { type: "button", "data-action": action }, `${label}…`)));
}

function tableView({ title, columns, rows, note }) {
  const head = h("tr", columns.map((column) => h("th", column)));
  const line = ([label, values]) => h("tr", h("th", textView(label)), values.map((value) => h("td", value)));
  return sectionView(title, h("table.breakdown", h("thead", head), h("tbody", rows.map(line))), note ? h("p.muted", note) : null);
}

function keysView(keys) {
  if (!known.token) return h("p.muted", "Keys are shown only with the admin token.");
  const keyItem = ({ key, state, notes, error, offers }) =>
    h(
      "li",
      { "data-key": key },
      h("div", userText(key), " ", h("b", state), notes.map((note) => h("div.note", textView(note))), errorView(error)),
      offers.length > 0 ? offersView(offers) : null,
    );
  return h(
    "div",
    h("input", { type: "search", placeholder: "Find a key", "aria-label": "Find a key", autocomplete: "off", spellcheck: false }),
    h("ul", { tabindex: 0 }, (keys?.worst ?? []).map(keyItem)),
    h("p.muted", keys?.summary ?? "Loading…"),
  );
}

function changeView({ time_ms, name, is_keyed, key, lead, text, error, is_alarming }) {
  const moment = new Date(time_ms).toISOString();
  return h(
    is_alarming ? "li.alarming" : "li",
    h("time", { datetime: moment, title: moment }, clock(time_ms)),
    h(
      "div",
      h("div.subject", userText(name)),
      is_keyed ? h("div.muted", ifUnlocked(key) === null ? "one key" : userText(key)) : null,
      h("div", h("b", lead), ": ", textView(text)),
      errorView(error),
    ),
  );
}
