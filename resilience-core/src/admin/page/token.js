// Locking and unlocking the page.

/** Asks for the token until it is right or the reader cancels, and tells which it was. */
async function unlock(cause) {
  const [dialog, input] = [byId("token-dialog"), byId("token")];
  const error = dialog.querySelector(".error");
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      if (!/^[ -~]+$/.test(token)) throw new Error("the token is wrong");
      await request("view", { token });
      if (!dialog.open) return;
      known.token = token;
      dialog.close();
    } catch (failure) {
      render(error, sentence(failure.message));
    }
  };
  const closed = showDialog(dialog);
  render(error, cause);
  await closed;
  input.value = "";
  return known.token !== null;
}

const TOKEN_CHANGED = "The service no longer accepts the token. Enter the new one.";

function lock() {
  known.token = null;
  // It may name a key.
  byId("notice").hidden = true;
  render(byId("notice-text"));
}
