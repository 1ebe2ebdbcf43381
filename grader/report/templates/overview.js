// Sorts and filters the students' table. Laying out rows is what makes a large class slow, so
// only a page of them is in the document at a time.
const PAGE = 500;
const section = document.getElementById("students");
const body = section.querySelector("tbody");
const search = section.querySelector("input");
const more = document.getElementById("more");
const everyone = document.getElementById("everyone");
const headers = [...section.querySelectorAll("th[data-sort]")];
const groups = [...document.querySelectorAll("button[data-group]")];
const collator = new Intl.Collator(undefined, { numeric: true });

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((element, position) => {
  const names = [...element.querySelectorAll(".text")].map((cell) => cell.textContent);
  return { element, position, words: fold([...names, element.dataset.aliases].join(" ")) };
});
// It is kept in the browser's history, so that Back finds the table as it was left.
const view = { search: "", group: null, column: null, sign: 1, limit: PAGE, ...history.state };
const remember = () => history.replaceState(view, "");

function show(limit = view.limit) {
  const words = fold(view.search).split(/\s+/);
  const button = groups.find((button) => button.dataset.group === view.group);
  const group = button && new Set(button.dataset.rows.trim().split(" ").map(Number));
  const found = rows.filter(
    (row) => (!group || group.has(row.position)) && words.every((word) => row.words.includes(word)),
  );
  const shown = found.slice(0, limit);
  body.replaceChildren(...shown.map((row) => row.element));
  const kind = group ? " with this mistake" : "";
  const matching = view.search ? ` that match “${view.search}”` : "";
  section.querySelector("[role=status]").textContent =
    `Showing ${shown.length} of ${found.length}${kind}${matching}.`;
  more.hidden = shown.length === found.length;
  everyone.hidden = !group;
}

function sort() {
  const header = headers[view.column];
  if (!header) return;
  for (const other of headers) other.ariaSort = null;
  header.ariaSort = view.sign > 0 ? "ascending" : "descending";
  const numeric = header.dataset.sort === "number";
  for (const row of rows) {
    const text = row.element.cells[header.cellIndex].textContent;
    row.key = !numeric ? text : Number.isNaN(Number(text)) ? -Number.MAX_VALUE : Number(text);
  }
  const compare = numeric ? (a, b) => a - b : collator.compare;
  rows.sort((a, b) => view.sign * compare(a.key, b.key) || a.position - b.position);
}

function change(settings) {
  Object.assign(view, { limit: PAGE }, settings);
  if ("column" in settings) sort();
  show();
  remember();
}

function narrowTo(group) {
  search.value = "";
  change({ group, search: "" });
  section.scrollIntoView();
}

headers.forEach((header, column) =>
  header.addEventListener("click", () =>
    change({ column, sign: column === view.column ? -view.sign : 1 }),
  ),
);
for (const button of groups) {
  button.hidden = false;
  button.addEventListener("click", () => narrowTo(button.dataset.group));
}
everyone.addEventListener("click", () => narrowTo(null));
more.addEventListener("click", () => change({ limit: view.limit + PAGE }));
search.addEventListener("input", () => change({ search: search.value }));
// A link to a section starts a new entry in the history.
addEventListener("hashchange", remember);
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
search.value = view.search;
search.hidden = false;
sort();
show();
section.classList.add("ready");
