// What the page knows of the service, and how it asks. It polls: an open event stream would hold up
// the service's shutdown.

const POLL_MS = 2000;
const REQUEST_TIMEOUT_MS = 8000;

/** The page may be at any path, with or without a trailing slash. */
const BASE = location.origin + location.pathname.replace(/\/*$/, "/");

const known = {
  /** Kept out of the browser's storage, which other pages of the service can read. */
  token: null,
  /** The server's latest answer to `view`. */
  view: null,
};

/** Hides what came with the token as soon as the page is locked, also while the service is away. */
const ifUnlocked = (secret) => (known.token ? secret : null);

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The service's own "no". Any other failure leaves open whether the request arrived. */
class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(path, { method = "GET", token = known.token, body, cancel = new AbortController() } = {}) {
  const timer = setTimeout(() => cancel.abort(), REQUEST_TIMEOUT_MS);
  const response = await fetch(BASE + path, {
    method,
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal: cancel.signal,
  }).catch(() => null);
  const isOurs = response?.headers.has("resilience-admin");
  const answer = isOurs ? await response.json().catch(() => null) : null;
  clearTimeout(timer);
  if (answer === null) {
    throw new Error(`cannot reach the service${response && !isOurs ? ` (something else answered, with HTTP ${response.status})` : ""}`);
  }
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}
