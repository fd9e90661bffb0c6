// Keeps the page current.

let loading = Promise.resolve();
/** The refresh that waits for the one under way. However many are asked for, one is enough. */
let queued = null;

async function load() {
  // An answer that has not come when the next poll is due has missed it, whether or not it ever comes.
  const overdue = setTimeout(() => {
    connection.problem ??= "the service is not answering";
    keepingPlace(renderHeader);
  }, POLL_MS);
  const { token } = known;
  try {
    known.view = await request(`view?${wish()}`);
    if (!known.view.has_controls) known.token = null;
    Object.assign(connection, { problem: null, refreshedAt: Date.now() });
  } catch (error) {
    if (error.status === 401 && token) {
      if (known.token === token) askAgain();
      return load();
    }
    connection.problem = error.message;
  } finally {
    clearTimeout(overdue);
  }
  renderPage();
}

/** A form that is open asks for the token by itself, when it is sent. */
function askAgain() {
  lock();
  if (!document.querySelector("dialog[open]")) unlock(TOKEN_CHANGED).then(refresh);
}

/** One at a time, so that an older answer never replaces a newer one. */
function refresh() {
  queued ??= loading.then(() => {
    queued = null;
    loading = load().catch(reportError);
    return loading;
  });
  return queued;
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}
