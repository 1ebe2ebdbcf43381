// Sorts and filters the students' table. Laying out rows is what makes a large class slow, so
// only a page of them is in the document at a time.
const PAGE = 500;
const section = document.getElementById("students");
const body = section.querySelector("tbody");
const search = section.querySelector("input");
const more = document.getElementById("more");
const everyone = document.getElementById("everyone");
const headers = [...section.querySelectorAll("th[data-sort]")];
const collator = new Intl.Collator(undefined, { numeric: true });

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((element, position) => ({
  element,
  position,
  words: fold([...element.querySelectorAll(".text")].map((cell) => cell.textContent).join(" ")),
}));
let group = null;

function show(limit = PAGE) {
  const words = fold(search.value).split(/\s+/);
  const found = rows.filter(
    (row) => (!group || group.has(row.position)) && words.every((word) => row.words.includes(word)),
  );
  const shown = found.slice(0, limit);
  body.replaceChildren(...shown.map((row) => row.element));
  const kind = group ? " with this mistake" : "";
  section.querySelector("[role=status]").textContent =
    `Showing ${shown.length} of ${found.length}${kind}.`;
  more.hidden = shown.length === found.length;
  everyone.hidden = !group;
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = header.dataset.sort === "number";
  for (const row of rows) {
    const text = row.element.cells[header.cellIndex].textContent;
    row.key = !numeric ? text : Number.isNaN(Number(text)) ? -Number.MAX_VALUE : Number(text);
  }
  const compare = numeric ? (a, b) => a - b : collator.compare;
  rows.sort((a, b) => sign * compare(a.key, b.key) || a.position - b.position);
  show();
}

function narrowTo(positions) {
  group = positions;
  search.value = "";
  show();
  section.scrollIntoView();
}

for (const header of headers) header.addEventListener("click", () => sortBy(header));
for (const button of document.querySelectorAll("button[data-rows]")) {
  button.hidden = false;
  button.addEventListener("click", () =>
    narrowTo(new Set(button.dataset.rows.trim().split(" ").map(Number))),
  );
}
everyone.addEventListener("click", () => narrowTo(null));
more.addEventListener("click", () => show(body.rows.length + PAGE));
search.addEventListener("input", () => show());
search.hidden = false;
show();
section.classList.add("ready");
