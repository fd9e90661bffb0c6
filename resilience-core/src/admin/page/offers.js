// The form that confirms one of the server's offers, and finding out what became of it.

/** Longer than the gap in a double tap, whose second half would otherwise confirm. */
const ARMING_MS = 700;

/** What was typed into the fields that the server says to keep, by name. */
const kept = new Map();

/** It stays until it is dismissed or replaced, so that nobody misses it. */
function notify(...message) {
  render(byId("notice-text"), h("time", clock(Date.now())), " ", ...message);
  byId("notice").hidden = false;
}

function fieldView({ kind, name, label, longest, options }) {
  const input =
    kind === "choice"
      ? h("select", { name }, options.map(([text]) => h("option", text)))
      : h("input", { name, maxlength: longest, autocomplete: "off" });
  return h("label", label, input);
}

/** Shows the form until it is cancelled or sent. Resolves to whether the token has to be asked for. */
async function confirmOffer(offer, draft) {
  const dialog = byId("confirm-dialog");
  const form = dialog.querySelector("form");
  const [error, button] = [".error", ".primary"].map((part) => dialog.querySelector(part));
  render(byId("confirm-title"), textView(offer.title));
  render(
    byId("confirm-text"),
    offer.effects.map((effect) => h("p", textView(effect))),
    offer.warnings.map((warning) => h("p", h("strong", textView(warning)))),
    h("p.muted", offer.reach),
  );
  render(byId("confirm-fields"), offer.fields.map(fieldView));
  const inputOf = ({ name }) => form.elements.namedItem(name);
  for (const field of offer.fields) {
    const usual = field.kind === "choice" ? field.options[field.chosen][0] : (kept.get(field.name) ?? "");
    inputOf(field).value = draft.get(field.name) ?? usual;
  }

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
    try {
      await deliver(offer.route, body, cancel, close);
    } catch (refusal) {
      if (!isShown) return notify(sentence(refusal.message));
      if (refusal.status === 401) return dialog.close("locked");
      // The same form would be refused again. A new one promises what is true by then.
      button.hidden = true;
      render(error, sentence(refusal.message));
    } finally {
      refresh();
    }
  };

  render(button, offer.label);
  Object.assign(button, { hidden: false, disabled: true });
  const arming = setTimeout(() => (button.disabled = false), ARMING_MS);
  const outcome = await showDialog(dialog);
  isShown = false;
  clearTimeout(arming);
  cancel.abort();
  // They may name a key, which must not outlast the token.
  for (const id of ["confirm-title", "confirm-text"]) render(byId(id));
  return outcome === "locked";
}

/** Sends an action and tells what became of it. It throws only the service's refusal.
 *  `closeForm` tells whether the form was still open. */
async function deliver(route, body, cancel, closeForm) {
  const [attempt] = crypto.getRandomValues(new BigUint64Array(1));
  let receipt = await request(`${route}?attempt=${attempt}`, { method: "POST", body, cancel }).catch((error) => {
    if (error instanceof Refusal) throw error;
  });
  const wasCancelled = !closeForm();
  if (receipt?.fate === "applied") return notify(textView(receipt.message));

  notify(wasCancelled ? "It was already on its way. " : "No answer came. ", "Asking the service whether it was applied…");
  const { token } = known;
  for (;;) {
    receipt = await request(`withdraw?attempt=${attempt}`, { method: "POST", token }).catch((error) => error);
    if (receipt instanceof Refusal) return notify(`Cannot tell whether it was applied, as ${receipt.message}. Look at its row.`);
    if (receipt.fate === "not_applied") return notify(wasCancelled ? "Cancelled in time" : "It did not get through", ": nothing was changed.");
    if (receipt.fate === "applied") {
      return notify(wasCancelled ? "Too late to cancel: " : "The answer was lost, but it was applied: ", textView(receipt.message));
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
    const offer = find();
    if (!offer) return notify("That is no longer on offer.");
    if (!(await confirmOffer(offer, draft))) return;
    lock();
    cause = TOKEN_CHANGED;
  }
}
