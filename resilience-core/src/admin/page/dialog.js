// What all dialogs share.

/** Longer than the gap in a double tap. */
const DOUBLE_TAP_MS = 700;
const DOUBLE_TAP_PX = 30;

/** Resolves when the dialog closes, to what it was closed with. */
function showDialog(dialog) {
  render(dialog.querySelector(".error"));
  dialog.returnValue = "";
  dialog.querySelector(".cancel").onclick = () => dialog.close();
  dialog.showModal();
  dialog.querySelector(".fields").scrollTop = 0;
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue);
  });
}

/** The latest tap, and the dialog that was open then. */
let lastTap = null;

/** When a tap opens or closes a dialog, the second half of a double tap lands on something else. It is dropped. */
function dropStrayTap(event) {
  const { type, detail, timeStamp: time, clientX: x, clientY: y } = event;
  // The keyboard's clicks have no place.
  if (detail === 0) return;
  const dialog = document.querySelector("dialog[open]");
  const isSecond = lastTap && time - lastTap.time < DOUBLE_TAP_MS && Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP_PX;
  if (isSecond && dialog !== lastTap.dialog) {
    event.preventDefault();
    event.stopPropagation();
  } else if (type === "click") {
    lastTap = { time, x, y, dialog };
  }
}

for (const type of ["mousedown", "click"]) document.addEventListener(type, dropStrayTap, { capture: true });
