// What the page knows of the service, and the requests that keep it current. It polls: an open
// event stream would hold up the service's shutdown, and make every refusal publish an event.

const REQUEST_TIMEOUT_MS = 8000;
const COLUMNS = ["calls", "failed", "intervened", "own_limit"];

/** The page may be at any path, with or without a trailing slash. */
const BASE = location.origin + location.pathname.replace(/\/*$/, "/");

const known = {
  /** Kept out of the browser's storage, which other pages of the service can read. */
  token: null,
  status: null,
  history: { started_ms: null, last_step: 0, step_ms: 0, steps: 0, series: new Map() },
  /** The keys of opened instances, by instance. */
  keys: new Map(),
};

const idOf = ({ policy, name }) => `${policy} ${name}`;

async function request(path, { token = known.token, body } = {}) {
  const response = await fetch(BASE + path, {
    method: body ? "POST" : "GET",
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  }).catch(() => {
    throw new Error("the service does not answer");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error ?? `the answer was not the expected JSON (HTTP ${response.status})`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Fetches the steps that are new, or all of them if another process answers. */
async function loadHistory() {
  let { history } = known;
  let excerpt = await request(`history?after=${history.last_step}`);
  if (excerpt.started_ms !== history.started_ms) {
    if (history.last_step > 0) excerpt = await request("history");
    history = { steps: 0, series: new Map() };
  }
  const steps = Math.min(history.steps + excerpt.steps, excerpt.steps_kept);
  const added = new Map(excerpt.instances.map((instance) => [idOf(instance), instance]));
  const zeros = (length) => Array(length).fill(0);
  const series = new Map();
  for (const id of new Set([...history.series.keys(), ...added.keys()])) {
    const joined = (column) => [
      ...(history.series.get(id)?.[column] ?? zeros(history.steps)),
      ...(added.get(id)?.[column] ?? zeros(excerpt.steps)),
    ];
    series.set(id, Object.fromEntries(COLUMNS.map((column) => [column, joined(column).slice(-steps)])));
  }
  known.history = { ...excerpt, steps, series };
}

async function loadKeys(instances) {
  const load = async (instance) => {
    const query = new URLSearchParams({ policy: instance.policy, name: instance.name });
    return [idOf(instance), await request(`keys?${query}`)];
  };
  const keyed = known.token && known.status.has_controls ? instances.filter((instance) => instance.keys) : [];
  known.keys = new Map(await Promise.all(keyed.map(load)));
}
