// The list of instances. A row keeps its element while it is shown, so a refresh leaves it open or focused.

/** The `<details>` of each row, by its id. */
const elements = new Map();

function rowAround(node) {
  const id = node.closest("#list > details")?.dataset.id;
  return known.view.rows.find((row) => row.id === id);
}

function elementFor(id) {
  if (!elements.has(id)) {
    elements.set(id, document.createElement("details"));
    elements.get(id).dataset.id = id;
  }
  return elements.get(id);
}

function renderRow(row) {
  const element = elementFor(row.id);
  element.className = row.level;
  render(element, rowView(row), element.open ? detailView(row.detail) : null);
  return element;
}

/** The page of the list that the reader has turned to. */
let page = 0;

/** What the reader has chosen, for the server to pick the rows by. */
function wish() {
  const query = new URLSearchParams({
    filter: byId("filter").value,
    policy: byId("policy").value,
    only_trouble: byId("only-trouble").checked,
    page,
  });
  for (const [id, element] of elements) {
    if (element.open) query.append("open", `${id}:${element.querySelector(".keys input")?.value ?? ""}`);
  }
  return query;
}

/** The server keeps an opened row on every page, so turning to other rows closes them. */
function turnTo(number) {
  page = number;
  for (const element of elements.values()) element.open = false;
}

function renderList({ rows, pager }) {
  const current = new Set(rows.map(({ id }) => id));
  for (const [id, element] of elements) {
    if (current.has(id)) continue;
    element.remove();
    elements.delete(id);
  }
  arrange(byId("list"), rows.map(renderRow));

  render(byId("shown"), pager.summary);
  render(byId("empty"), pager.absence);
  byId("empty").hidden = pager.absence === null;
  byId("pager").hidden = pager.previous === null && pager.next === null;
  for (const way of ["previous", "next"]) byId(way).disabled = pager[way] === null;
}

/** Puts the elements in order. Moving one would blur it, so the others move around the focus. */
function arrange(list, ordered) {
  let next = list.firstChild;
  for (const element of ordered) {
    if (element === next || element.contains(document.activeElement)) next = element.nextSibling;
    else list.insertBefore(element, next);
  }
}

/** Runs `change`, and scrolls so that what the reader was looking at stays where it was. */
function keepingPlace(change) {
  const visible = [];
  if (scrollY > 0) {
    for (const element of byId("list").children) {
      const { top, bottom } = element.getBoundingClientRect();
      if (top > innerHeight) break;
      if (bottom > 0) visible.push({ element, top, level: element.className });
    }
  }
  change();
  const remaining = visible.filter(({ element }) => element.isConnected);
  // A row whose level changed has moved to another part of the list: only the focus is followed.
  const anchor =
    remaining.find(({ element }) => element.contains(document.activeElement)) ??
    remaining.find(({ element, level }) => element.className === level);
  if (anchor) scrollBy(0, anchor.element.getBoundingClientRect().top - anchor.top);
}
