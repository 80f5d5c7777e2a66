// Sorts, filters, searches and opens the rows. They are all in the page already, each in a tbody of its own.
"use strict";

const FIRST_ROWS = 15;
const MORE_ROWS = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

for (const root of document.querySelectorAll(".rows")) {
  const table = root.querySelector("table");
  const search = root.querySelector("input");
  const filter = root.querySelector("select");
  const more = root.querySelector(".more");
  const headers = [...table.tHead.rows[0].cells];
  const original = [...table.tBodies].map((body) => ({
    body,
    cells: [...body.rows[0].cells],
    text: body.rows[0].textContent.toLowerCase(),
    tags: body.dataset.tags.split("|"),
  }));
  let rows = original;
  let limit = FIRST_ROWS;

  const update = () => {
    const wanted = search.value.trim().toLowerCase();
    let matches = 0;
    for (const row of rows) {
      const match = row.text.includes(wanted) && (!filter.value || row.tags.includes(filter.value));
      row.body.hidden = !match || ++matches > limit;
    }
    const [shown, all] = [Math.min(matches, limit), matches].map((count) => count.toLocaleString("en"));
    const which = wanted || filter.value ? "matching " : "";
    root.querySelector("[role=status]").textContent = matches
      ? `Showing ${shown} of ${all} ${which}${matches === 1 ? "row" : "rows"}.`
      : "No row matches.";
    more.hidden = matches <= limit;
  };

  const sort = (header, column) => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) =>
      "key" in a.dataset ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent);
    rows = [...original].sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
    table.append(...rows.map((row) => row.body));
    update();
  };

  const toggle = (body) => {
    const detail = body.rows[1];
    detail.hidden = !detail.hidden;
    body.querySelector("button").setAttribute("aria-expanded", !detail.hidden);
  };

  headers.forEach((header, column) => header.addEventListener("click", () => sort(header, column)));
  for (const { body } of original) {
    body.rows[0].addEventListener("click", (event) => {
      // Dragging across a cell to copy it is no request to open the row.
      if (event.target.closest("button") || getSelection().isCollapsed) toggle(body);
    });
  }
  for (const control of [search, filter]) {
    control.addEventListener("input", () => {
      limit = FIRST_ROWS;
      update();
    });
  }
  more.addEventListener("click", () => {
    const first = limit;
    limit += MORE_ROWS;
    update();
    rows.filter((row) => !row.body.hidden)[first].body.querySelector("button").focus();
  });
  if (original.length) toggle(original[0].body);
  update();
}
