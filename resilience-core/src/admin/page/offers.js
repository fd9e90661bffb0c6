// The form that confirms one of the server's offers, and finding out what became of it.

/** How long a notice says that an action was applied. The row may change, and "Recent changes" keeps the record. */
const APPLIED_MS = 8000;
/** The same when the reader had reason to think that it was not. */
const SURPRISE_MS = 30000;

/** What was typed into the fields that the server says to keep, by name. */
const kept = new Map();

let fading;

/** It stays until it is dismissed or replaced, so that nobody misses it. */
function notify(...message) {
  clearTimeout(fading);
  render(byId("notice-text"), h("time", clock(Date.now())), " ", ...message);
  byId("notice").hidden = false;
}

function notifyFor(ms, ...message) {
  notify(...message);
  fading = setTimeout(() => (byId("notice").hidden = true), ms);
}

function notifyOfDoubt(cause) {
  notify(h("strong", "It may have been applied. "), sentence(cause), " Look at its row before you try again.");
}

function fieldView({ kind, name, label, longest, options }) {
  const input =
    kind === "choice"
      ? h("select", { name }, options.map(([text]) => h("option", text)))
      : h("input", { name, maxlength: longest, autocomplete: "off" });
  return h("label", label, input);
}

/** Shows the form until it is cancelled or sent. Resolves to whether the token has to be asked for. */
async function confirmOffer(find, draft) {
  const dialog = byId("confirm-dialog");
  const form = dialog.querySelector("form");
  const [error, button] = [".error", ".primary"].map((part) => dialog.querySelector(part));
  const inputOf = ({ name }) => form.elements.namedItem(name);
  let offer, arming;

  /** Fills the form with the offer as it is now, and with what was typed before. */
  const present = () => {
    offer = find();
    Object.assign(button, { hidden: !offer, disabled: true });
    if (!offer) return;
    render(byId("confirm-title"), textView(offer.title));
    render(
      byId("confirm-text"),
      offer.warnings.map((warning) => h("p", h("strong", textView(warning)))),
      offer.effects.map((effect) => h("p", textView(effect))),
      h("p.muted", offer.reach),
    );
    render(byId("confirm-fields"), offer.fields.map(fieldView));
    for (const field of offer.fields) {
      const usual = field.kind === "choice" ? field.options[field.chosen][0] : (kept.get(field.name) ?? "");
      inputOf(field).value = draft.get(field.name) ?? usual;
    }
    render(button, offer.label);
    arming = setTimeout(() => (button.disabled = false), DOUBLE_TAP_MS);
  };

  const cancel = new AbortController();
  // By the time an answer comes, the dialog may show another offer.
  let isShown = true;
  const close = () => {
    const wasShown = isShown;
    if (wasShown) dialog.close();
    return wasShown;
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = { ...offer.body };
    for (const field of offer.fields) {
      const input = inputOf(field);
      const value = field.kind === "choice" ? field.options[input.selectedIndex][1] : input.value.trim() || null;
      if (value !== null) body[field.name] = value;
      draft.set(field.name, input.value);
      if (field.is_kept) kept.set(field.name, input.value);
    }
    if (!known.token) return dialog.close("locked");
    button.disabled = true;
    render(button, "Sending…");
    render(error);
    try {
      await deliver(offer.route, body, cancel, close);
      refresh();
    } catch (refusal) {
      if (isShown && refusal.status === 401) return dialog.close("locked");
      // The form must promise what is true now, before it can be sent again.
      await refresh();
      if (!isShown) return notify(sentence(refusal.message));
      present();
      render(error, sentence(refusal.message));
      dialog.querySelector(".fields").scrollTop = 0;
    }
  };

  present();
  const outcome = await showDialog(dialog);
  isShown = false;
  clearTimeout(arming);
  cancel.abort();
  // They may name a key, which must not outlast the token.
  for (const id of ["confirm-title", "confirm-text"]) render(byId(id));
  return outcome === "locked";
}

/** Sends an action and tells what became of it. It throws only a refusal, after which nothing was done.
 *  `closeForm` tells whether the form was still open. */
async function deliver(route, body, cancel, closeForm) {
  const [attempt] = crypto.getRandomValues(new BigUint64Array(1));
  const { started_ms } = known.view;
  let receipt = await request(`${route}?attempt=${attempt}`, { method: "POST", body, cancel }).catch((error) => {
    if (error.status === 500) return { fate: "in_doubt", cause: error.message };
    if (error instanceof Refusal) throw error;
  });
  const wasCancelled = !closeForm();
  if (receipt?.fate === "applied") return notifyFor(APPLIED_MS, textView(receipt.message));
  if (receipt?.fate === "in_doubt") return notifyOfDoubt(receipt.cause);

  notify(wasCancelled ? "It was already on its way. " : "No answer came. ", "Asking the service whether it was applied…");
  const { token } = known;
  for (;;) {
    receipt = await request(`withdraw?attempt=${attempt}`, { method: "POST", token }).catch((error) => error);
    if (receipt instanceof Refusal) return notifyOfDoubt(receipt.message);
    if (receipt.fate === "in_doubt") return notifyOfDoubt(receipt.cause);
    if (receipt.fate === "applied") {
      return notifyFor(SURPRISE_MS, wasCancelled ? "Too late to cancel: " : "The answer was lost, but it was applied: ", textView(receipt.message));
    }
    if (receipt.fate === "not_applied") {
      // A new process knows nothing of what the old one stored for the fleet.
      await refresh();
      if (known.view.started_ms !== started_ms) return notifyOfDoubt("the service has restarted since");
      return notify(wasCancelled ? "Cancelled in time" : "It did not get through", ": nothing was changed.");
    }
    await pause(POLL_MS);
  }
}

/** `find` gives the offer as the latest view has it, which may be another after asking for the token. */
async function takeUp(find) {
  const draft = new Map();
  let cause;
  for (;;) {
    if (!known.token) {
      if (!(await unlock(cause))) return refresh();
      await refresh();
    }
    if (!find()) return notify("That is no longer on offer.");
    if (!(await confirmOffer(find, draft))) return;
    lock();
    cause = TOKEN_CHANGED;
  }
}
