"use strict";
// Progressive enhancement: stepping, sorting, searching, copying and highlighting. No content depends on it.
document.documentElement.classList.add("js");
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const isVisible = (element) => element.getClientRects().length > 0;
const COPY_FEEDBACK_MILLISECONDS = 1500;

// Step 0 is the overview: the final state, with no element highlighted.
function enableStepping(stepper) {
  const captions = queryAll(".captions > li", stepper);
  const steppedElements = queryAll("[data-start-step], [data-end-step]", stepper);
  const lastStep = captions.length - 1;
  let step = 0;

  function renderStep() {
    const displayedStep = step || lastStep;
    stepper.dataset.step = step;
    stepper.querySelector(".controls output").textContent = step ? `${step} of ${lastStep}` : "";
    captions.forEach((caption, index) => caption.classList.toggle("current", index === step));
    for (const element of steppedElements) {
      // An absent attribute gives NaN, for which every comparison is false.
      const [startStep, endStep] = [Number(element.dataset.startStep), Number(element.dataset.endStep)];
      element.classList.toggle("future", startStep > displayedStep);
      element.classList.toggle("ended", endStep <= displayedStep);
      element.classList.toggle("current", step > 0 && startStep === step);
      element.classList.toggle("ending", endStep === step);
    }
  }

  // An offset of 0 returns to the overview.
  function changeStep(offset) {
    step = offset && (step + offset + captions.length) % captions.length;
    renderStep();
    const barBounds = stepper.querySelector(".stepper-bar").getBoundingClientRect();
    if (barBounds.top < 0 || barBounds.top > innerHeight / 2) stepper.scrollIntoView();
    queryAll(".event.current", stepper).find(isVisible)?.scrollIntoView({ block: "nearest" });
  }

  for (const button of queryAll("[data-step-offset]", stepper)) {
    button.addEventListener("click", () => changeStep(Number(button.dataset.stepOffset)));
  }
  document.addEventListener("keydown", (event) => {
    const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!offset || hasModifier || usesArrowKeys(event.target)) return;
    event.preventDefault();
    changeStep(offset);
  });
  // The printed page has no captions, so it shows the overview.
  addEventListener("beforeprint", () => {
    step = 0;
    renderStep();
  });
  renderStep();
}

// Whether the left and right arrow keys move a caret or scroll in the focused `element`, within the viewport.
function usesArrowKeys(element) {
  const control = element.closest("input, .scroll");
  if (!control) return false;
  const { top, bottom } = control.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && (Boolean(control.value) || control.scrollWidth > control.clientWidth);
}

function enableSorting(table) {
  const body = table.tBodies[0];
  const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
  const compareCells = (first, second) =>
    "sortKey" in first.dataset
      ? first.dataset.sortKey - second.dataset.sortKey
      : compareText(first.textContent, second.textContent);
  const headerCells = queryAll("th", table.tHead);
  headerCells.forEach((headerCell, columnIndex) =>
    headerCell.addEventListener("click", () => {
      const rows = [...body.rows];
      const compareRows = (first, second) => compareCells(first.cells[columnIndex], second.cells[columnIndex]);
      // A column that is already ascending is sorted descending, so that every click changes the order.
      const isAscending = rows.every((row, index) => index === 0 || compareRows(rows[index - 1], row) <= 0);
      const direction = isAscending ? -1 : 1;
      headerCells.forEach((cell) => cell.removeAttribute("aria-sort"));
      headerCell.setAttribute("aria-sort", isAscending ? "descending" : "ascending");
      body.append(...rows.sort((first, second) => direction * compareRows(first, second)));
    }),
  );
}

const normalizeText = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
// Returns NaN unless `text` is a decimal number, with or without thousands separators.
const parseNumber = (text) =>
  /^[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?$/.test(text) && /\d/.test(text) ? Number(text.replaceAll(",", "")) : NaN;

// Splits `query` into terms. A term that follows a column's name has that column's index, and any other has -1.
function parseQuery(query, columnNames) {
  const names = columnNames.filter(Boolean).sort((first, second) => second.length - first.length);
  const phrase = String.raw`rule \d+|no rule\b|false (?:posi|nega)tive`;
  const column = `(?<column>${names.map(escapeRegExp).join("|")})(?: ?[=:] ?| )`;
  const pattern = new RegExp(String.raw`(?:(?!${phrase})${column})?(?:"(?<quoted>[^"]+)"?|(?<word>${phrase}|\S+))`, "g");
  return [...query.matchAll(pattern)].map(({ groups }) => ({
    text: groups.quoted ?? groups.word.replace(/(?<=.),$/, ""),
    columnIndex: columnNames.indexOf(groups.column),
  }));
}

// Returns a predicate on a row's cells. `cellsByRow` holds the normalized text of every cell.
function compileTerm({ text, columnIndex }, cellsByRow) {
  const selectCells = (cells) => (columnIndex < 0 ? cells : [cells[columnIndex]]);
  const number = parseNumber(text);
  // A word that is a whole value matches only that value, so that "male" does not find "female".
  const isWholeValue =
    Number.isNaN(number) && !/^(no )?rule\b/.test(text) && cellsByRow.some((cells) => selectCells(cells).includes(text));
  // Digits match only a whole run of digits, so that "rule 1" does not find "rule 12".
  const [prefix, suffix] = [/^\d/.test(text) ? "(?<!\\d)0*" : "", /\d$/.test(text) ? "(?!\\d)" : ""];
  const pattern = new RegExp(prefix + escapeRegExp(text) + suffix);
  function matchesCell(cell) {
    if (isWholeValue || cell === text) return cell === text;
    const cellNumber = parseNumber(cell);
    if (Number.isNaN(cellNumber)) return pattern.test(cell);
    // Longer integers, such as identifiers, can round to the same double.
    return cellNumber === number && Math.abs(number) <= Number.MAX_SAFE_INTEGER;
  }
  return (cells) => selectCells(cells).some(matchesCell);
}

function enableSearching(container) {
  const searchBox = container.querySelector("input");
  const rows = queryAll("tbody tr", container);
  const columnNames = queryAll("thead th", container).map((cell) => normalizeText(cell.textContent));
  const cellsByRow = rows.map((row) => [...row.cells].map((cell) => normalizeText(cell.textContent)));
  searchBox.addEventListener("input", () => {
    const query = normalizeText(searchBox.value);
    const isCellValue = query !== "" && cellsByRow.some((cells) => cells.includes(query));
    const terms = isCellValue ? [{ text: query, columnIndex: -1 }] : parseQuery(query, columnNames);
    const predicates = terms.map((term) => compileTerm(term, cellsByRow));
    rows.forEach((row, index) => (row.hidden = !predicates.every((matches) => matches(cellsByRow[index]))));
    const matchCount = rows.filter((row) => !row.hidden).length;
    const status = ` ${matchCount.toLocaleString("en")} of these ${matchCount === 1 ? "matches" : "match"}.`;
    container.querySelector("output").textContent = terms.length ? status : "";
  });
}

function enableScrollHint(container) {
  const viewport = container.querySelector(".scroll");
  const hint = container.querySelector(".scroll-hint");
  new ResizeObserver(() => (hint.hidden = viewport.scrollWidth <= viewport.clientWidth)).observe(viewport);
}

function enableCopying(container) {
  const [button, code] = [container.querySelector("button"), container.querySelector("code")];
  // The default action would replace U+00A0, which a value may contain, with a space.
  code.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", getSelection().getRangeAt(0).toString());
    event.preventDefault();
  });
  button.addEventListener("click", () => {
    // Unlike the Clipboard API, execCommand works on file: URLs and in a notebook's iframe.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), COPY_FEEDBACK_MILLISECONDS);
  });
}

// Highlights a listed rule together with its path in the decision tree.
function enableRuleHighlighting() {
  const ruleElements = queryAll("[data-rules]");
  function highlightRule(ruleNumber) {
    for (const element of ruleElements) {
      element.classList.toggle("highlighted", element.dataset.rules.split(" ").includes(ruleNumber));
    }
  }
  for (const listItem of queryAll("li[data-rules]")) {
    const leafLinks = queryAll(`a[href="#${listItem.id}"]`);
    for (const trigger of [listItem, ...leafLinks]) {
      trigger.addEventListener("mousemove", () => highlightRule(listItem.dataset.rules));
      trigger.addEventListener("focus", () => highlightRule(listItem.dataset.rules));
      trigger.addEventListener("click", (event) => {
        event.preventDefault();
        highlightRule(listItem.dataset.rules);
        (trigger === listItem ? leafLinks.find(isVisible) : listItem)?.scrollIntoView({ block: "nearest" });
      });
    }
  }
}

queryAll(".stepper").forEach(enableStepping);
queryAll(".rows table").forEach(enableSorting);
queryAll(".rows").forEach(enableSearching);
queryAll(".rows").forEach(enableScrollHint);
queryAll(".copyable").forEach(enableCopying);
enableRuleHighlighting();
