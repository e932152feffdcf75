// Sorting, filtering and enlarging. The page can be read without any of it.
// Cells hold users' text, so nothing here turns text into HTML.
"use strict";

const OPENED_VIEW = "-76 -30 488 340"; // The plot of pictures.py, with room for its axes.
const naturally = new Intl.Collator("en", { numeric: true }).compare; // A2 comes before A10.
const dialog = document.querySelector("dialog");
let openedRow = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function leadingNumber(text) {
  return parseFloat(text.replaceAll(",", "").replace("inf", "Infinity"));
}

function sortBy(header, rows) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const compare = header.matches(".number") ? (a, b) => leadingNumber(a) - leadingNumber(b) : naturally;
  const texts = new Map(rows.map((row) => [row, row.cells[header.cellIndex].textContent]));
  rows.sort((first, second) => {
    const [a, b] = [texts.get(first), texts.get(second)];
    return !a - !b || direction * compare(a, b) || 0; // Empty cells come last either way.
  });
}

function setUpTable(figure) {
  const body = figure.querySelector("tbody");
  const rows = [...body.rows];
  const [filter, count, showAll] = ["input", "output", ".all"].map((own) => figure.querySelector(own));
  let most = Number(figure.dataset.rowsAtFirst);

  function refresh() {
    const words = (filter?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter((row) => {
      row.searched ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      return words.every((word) => row.searched.includes(word));
    });
    const visible = document.createDocumentFragment();
    for (const row of matching.slice(0, most)) visible.appendChild(row).hidden = false;
    body.replaceChildren(visible);
    if (!filter) return;
    count.value = `${body.rows.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
    showAll.hidden = matching.length <= most;
  }

  if (figure.matches(".pictured")) {
    // On a phone such a row is a card, where each cell names its column.
    const names = [...figure.querySelectorAll("th")].map((header) => header.textContent);
    for (const row of rows) names.forEach((name, place) => (row.cells[place].dataset.name = name));
  }
  for (const button of figure.querySelectorAll("th button")) {
    button.parentElement.addEventListener("click", () => {
      sortBy(button.parentElement, rows);
      refresh();
    });
  }
  filter?.addEventListener("input", refresh);
  showAll?.addEventListener("click", () => {
    most = Infinity;
    refresh();
  });
  body.addEventListener("click", (event) => {
    const row = event.target.closest("tr");
    if (row?.querySelector(".picture") && getSelection().isCollapsed) openRow(row);
  });
}

function show(title, ...content) {
  dialog.classList.toggle("row", openedRow !== null);
  dialog.querySelector("b").textContent = title;
  dialog.querySelector(".opened").replaceChildren(...content);
  if (!dialog.open) dialog.showModal();
}

function openRow(row) {
  openedRow = row;
  const figure = row.closest("figure");
  const picture = row.querySelector(".picture > *").cloneNode(true);
  if (picture.matches("svg")) {
    picture.setAttribute("viewBox", OPENED_VIEW);
    picture.removeAttribute("preserveAspectRatio");
  }
  const headers = figure.querySelector("thead tr").cells;
  const facts = [...row.cells]
    .filter((cell) => cell.textContent)
    .flatMap((cell) => [element("dt", headers[cell.cellIndex].textContent), element("dd", cell.textContent)]);
  const captioned = element("div", picture, element("p", figure.dataset.pictureCaption));
  show(row.cells[0].textContent, captioned, element("dl", ...facts));
}

function step(towards) {
  let row = openedRow?.[towards];
  while (row && !row.querySelector(".picture")) row = row[towards];
  if (row) openRow(row);
}

document.querySelectorAll("figure.table").forEach(setUpTable);
for (const button of document.querySelectorAll(".zoom")) {
  button.addEventListener("click", () => {
    openedRow = null;
    const image = button.firstElementChild.cloneNode();
    image.width = image.naturalWidth || image.width;
    show("", image);
  });
}
dialog.querySelector(".previous").addEventListener("click", () => step("previousElementSibling"));
dialog.querySelector(".next").addEventListener("click", () => step("nextElementSibling"));
dialog.querySelector(".close").addEventListener("click", () => dialog.close());
dialog.addEventListener("keydown", (event) => {
  if (event.key === "ArrowLeft") step("previousElementSibling");
  if (event.key === "ArrowRight") step("nextElementSibling");
});
