// The server renders every page. This script swaps pages in, sends forms and handles keys.
//
// Templates declare what it does: `data-action` posts an element's data and fields, `data-key`
// gives it a key, `data-toggle` switches a class of the body, and `data-dialog` opens a dialog.
"use strict";

const NEWS_MILLISECONDS = 2000;
const NEWS_SHOWN = 4;
const REUSABLE_SHOWN = 4;
const UNREACHABLE = "The app cannot be reached, so nothing is being saved. Is it still running?";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const isField = (element) => element?.matches("input, textarea");
const isDraft = (field) => field.id && field.value !== field.defaultValue;
const answerOf = ({ dataset }) => `${dataset.part} ${dataset.student} ${dataset.digest}`;

// Steps run in order, so that keys pressed ahead of the server apply to the right answer.
const steps = [];

async function enqueue(step, onDropped) {
  if (steps.push({ step, onDropped }) > 1) return;
  document.body.ariaBusy = "true";
  while (steps.length) {
    try {
      await steps[0].step();
      steps.shift();
    } catch (fault) {
      // Later steps were meant for a state that did not come about.
      for (const dropped of steps.splice(0)) dropped.onDropped?.();
      if (fault instanceof TypeError) notify(UNREACHABLE, "offline");
      else notify(fault.message, "problem");
    }
  }
  document.body.ariaBusy = "false";
}

function notify(text, kind, link) {
  for (const old of all(`#notices .saved, #notices .${kind}:not(.news)`)) old.remove();
  const notice = document.createElement(link ? "a" : "p");
  Object.assign(notice, { textContent: text, className: kind }, link && { href: link });
  one("#notices").append(notice);
  for (const old of all("#notices .news").slice(0, -NEWS_SHOWN)) old.remove();
  if (kind === "saved") setTimeout(() => notice.remove(), 1500 + 50 * text.length);
}

// After Back or Forward the address bar is ahead of the page, so the page's own is kept here.
let shownAddress = location.href;

async function show(address = shownAddress) {
  const response = await fetch(address);
  const html = await response.text();
  const fetched = new DOMParser().parseFromString(html, "text/html");
  const [old, page] = [one("#page"), fetched.querySelector("#page")];
  if (!page) throw new Error(html);
  const isSame = response.url === shownAddress;
  if (!isSame && response.url !== location.href) history.pushState(null, "", response.url);
  shownAddress = response.url;
  if (!isSame) one("#notices .saved")?.remove();
  document.title = fetched.title;
  replace(old, page, isSame);
}

// Swap the page, and keep what the grader was doing in it.
function replace(old, page, isSame) {
  const twin = (element) => element?.id && page.querySelector(`#${CSS.escape(element.id)}`);
  const focused = document.activeElement;
  const scrolled = all(isSame ? ".scrolls" : "#question").map((pane) => [pane, pane.scrollTop]);
  const picked = isSame && answerOf(old) === answerOf(page) && pickedLine();
  for (const details of all("details")) twin(details)?.toggleAttribute("open", details.open);
  for (const field of all("input, textarea").filter(isDraft)) {
    if (twin(field)) twin(field).value = field.value;
  }
  old.replaceWith(page);
  filterReusable();
  for (const [pane, top] of scrolled) twin(pane)?.scrollTo(0, top);
  if (isField(focused) && twin(focused)) {
    twin(focused).focus();
    const end = isDraft(focused) ? focused.selectionEnd : twin(focused).value.length;
    const isAll = focused.selectionStart === 0 && focused.selectionEnd === focused.value.length;
    twin(focused).setSelectionRange(isAll ? 0 : end, end);
  } else if (isSame && focused.matches("button")) {
    const purpose = (button) => JSON.stringify({ ...button.dataset });
    all("#page button").find((button) => purpose(button) === purpose(focused))?.focus();
  }
  focusPane();
  if (!isSame) scrollToStart();
  if (picked) pick(lines().find((line) => line.dataset.line === picked));
}

function scrollToStart() {
  if (one("#work .start")) one("#work .start").scrollIntoView();
  else one("#work .faulty")?.scrollIntoView({ block: "center" });
}

// So that Space and Page Down scroll it.
function focusPane() {
  if (document.activeElement === document.body) one("#work, #list")?.focus({ preventScroll: true });
}

async function act(fields) {
  const page = one("#page");
  const response = await fetch("act", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...page.dataset, line: pickedLine(), ...fields }),
  });
  if (!response.ok) {
    const reason = await response.text();
    await show();
    throw new Error(reason);
  }
  const { message, go } = await response.json();
  if (fields.action === "comment") pick(null);
  await show(go || shownAddress);
  for (const problem of all("#notices .problem, #notices .offline")) problem.remove();
  if (message) notify(message, "saved");
}

// Take a form's text now, and put it back if it cannot be saved.
function send(form, isEntered = false) {
  const fields = [...form.querySelectorAll("[name]")].map(({ id, name, value }) => ({ id, name, value }));
  const values = Object.fromEntries(fields.map(({ name, value }) => [name, value]));
  const sent = { ...form.dataset, ...values };
  if ("onChange" in form.dataset) {
    const drafts = [...form.elements].filter(isDraft);
    if (!drafts.length && !isEntered) return;
    for (const field of drafts) field.defaultValue = field.value;
    enqueue(() => act(sent));
  } else {
    form.reset();
    enqueue(() => act(sent), () => {
      for (const { id, value } of fields) Object.assign(document.getElementById(id) ?? {}, { value });
    });
  }
}

// Text that was typed for this answer must be saved before another is shown.
function sendDrafts() {
  for (const form of all("form[data-on-change]")) send(form);
  for (const field of all("#marking textarea")) {
    if (field.value.trim()) send(field.form);
  }
}

async function press({ href, dataset }) {
  if (href) await show(href);
  else if (!dataset.confirm || confirm(dataset.confirm)) await act({ ...dataset });
}

// Does what needs no server. Returns whether the element was of that kind.
function pressAtOnce(element) {
  if (isField(element)) {
    element.closest("details")?.setAttribute("open", "");
    element.focus();
    if (element.matches("input")) element.select();
  } else if (element.dataset.toggle) {
    document.body.classList.toggle(element.dataset.toggle);
    if (element.dataset.toggle === "editing") one(".editing .if-editing input")?.focus();
  } else if (element.dataset.dialog) {
    document.getElementById(element.dataset.dialog).showModal();
  } else {
    return false;
  }
  return true;
}

// Picking a line

const lines = () => all("#work [data-line]").filter((line) => line.offsetParent);
const pickedLine = () => one("#work .picked")?.dataset.line ?? "";

function pick(line) {
  one("#work .picked")?.classList.remove("picked");
  line?.classList.add("picked");
  line?.scrollIntoView({ block: "nearest" });
  one("#picked")?.replaceChildren(line ? "on the picked line" : "");
}

function pickNext(step) {
  const choices = lines().filter((line) => line.textContent.trim() || line.querySelector("img"));
  const index = choices.indexOf(one("#work .picked"));
  pick(index < 0 ? choices.at(step > 0 ? 0 : -1) : choices[index + step]);
}

// Moving through a list, and through the parts that two submissions share

function focusNextRow(step) {
  const rows = all("#list > table tr, #list .member").filter((row) => row.querySelector("a, button"));
  const row = rows[rows.findIndex((row) => row.contains(document.activeElement)) + step];
  (row?.querySelector(".primary") ?? row?.querySelector("a, button"))?.focus();
}

function lineUp(number) {
  for (const line of all("[data-shared]")) line.classList.toggle("picked", line.dataset.shared === number);
  for (const side of all(".side")) side.querySelector(".picked")?.scrollIntoView({ block: "center" });
}

function lineUpNext(step) {
  const numbers = [...new Set(all("[data-shared]").map((line) => line.dataset.shared))];
  const index = numbers.indexOf(one(".side .picked")?.dataset.shared);
  lineUp(numbers.at((index + step) % numbers.length));
}

// Reusing a comment

function filterReusable() {
  const words = one("#comment")?.value.toLowerCase().split(/\s+/) ?? [];
  const fitting = all("#reusable button").filter((button) =>
    words.every((word) => button.dataset.text.toLowerCase().includes(word)),
  );
  const shown = new Set(fitting.slice(0, REUSABLE_SHOWN));
  for (const button of all("#reusable button")) button.hidden = !shown.has(button);
}

function moveAmongReusable(step) {
  const stops = [one("#comment"), ...all("#reusable button:not([hidden])")];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
}

// Events

function onKeyInField(event, field) {
  if (event.key === "Escape") {
    if (field.form && "onChange" in field.form.dataset) field.value = field.defaultValue;
    field.blur();
  } else if (event.key === "Enter" && !event.shiftKey && field.form?.dataset.action) {
    if (!field.form.reportValidity()) return event.preventDefault();
    // Keys pressed ahead of the server may have retyped the score of the answer before.
    if (field.matches("input") || field.value.trim()) send(field.form, steps.length > 0);
    field.blur();
  } else if (event.key === "ArrowDown" && field.id === "comment" && !field.value.includes("\n")) {
    moveAmongReusable(1);
  } else {
    return;
  }
  focusPane();
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || one("dialog[open]")) return;
  if (isField(event.target)) return onKeyInField(event, event.target);
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  // Many keyboards need Alt or AltGr for a bracket.
  const isBracket = event.altKey && "[]".includes(event.key);
  if (!isUndo && !isBracket && (event.ctrlKey || event.metaKey || event.altKey)) return;
  const key = isUndo ? "u" : event.key;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const find = () => one(`[data-key="${CSS.escape(key)}"]:not(:disabled, .editing .item)`);
  if (step && event.target.closest("#reusable")) {
    moveAmongReusable(step);
  } else if (step) {
    const move = () => (one("#work") ? pickNext : one(".side") ? lineUpNext : focusNextRow)(step);
    if (steps.length) enqueue(move);
    else move();
  } else if (key === "Escape") {
    pick(null);
    for (const notice of all("#notices > *")) notice.remove();
  } else if (!find() && !(steps.length && key.length === 1)) {
    return;
  } else if (event.repeat && !key.startsWith("Arrow")) {
    // A key that is held down must not tick an item back and forth.
  } else if (!find() || !pressAtOnce(find())) {
    if (find()?.href || key === "u") sendDrafts();
    enqueue(() => find() && (pressAtOnce(find()) || press(find())));
  }
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const { target } = event;
  target.closest("#notices > *")?.remove();
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = target.closest("a[href]");
  const button = target.closest("button:is([data-action], [data-toggle], [data-dialog])");
  const [line, shared] = [target.closest("#work [data-line]"), target.closest("[data-shared]")];
  if (link?.closest(".prose")) {
    link.target = "_blank";
  } else if (link) {
    event.preventDefault();
    sendDrafts();
    enqueue(() => press(link));
  } else if (button) {
    if (button.closest("#reusable")) one("#comment").value = "";
    if (event.detail || button.closest("#reusable")) button.blur();
    if (!pressAtOnce(button)) enqueue(() => press(button));
  } else if (line && getSelection().isCollapsed) {
    pick(line.matches(".picked") ? null : line);
    if (pickedLine()) one("#comment").focus();
  } else if (shared) {
    lineUp(shared.dataset.shared);
  } else if (target.matches("input[readonly]")) {
    target.select();
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.action) return;
  event.preventDefault();
  send(event.target);
});

document.addEventListener("change", ({ target }) => {
  // A field also fires this when a new page replaces it in mid-word.
  setTimeout(() => target.isConnected && target.form?.matches("[data-on-change]") && send(target.form));
});

document.addEventListener("input", filterReusable);

addEventListener("popstate", () => {
  sendDrafts();
  enqueue(() => show(location.href));
});

addEventListener("beforeunload", (event) => {
  if (steps.length || all("#marking textarea").some(isDraft)) event.preventDefault();
});

// What the others are doing

async function askForNews() {
  const page = one("#page");
  const query = new URLSearchParams({ ...Object.fromEntries(new URL(shownAddress).searchParams), ...page.dataset });
  const response = await fetch(`news?${query}`);
  if (!response.ok) return;
  const { bar, stale, notices } = await response.json();
  for (const notice of all("#notices .offline")) notice.remove();
  for (const { text, link } of notices) notify(text, "news", link);
  if (steps.length || page !== one("#page")) return;
  // A page that is being typed in stays as it is. Saving from it is then refused, with the reason.
  const isTyping = isField(document.activeElement) || all("input, textarea").some(isDraft);
  if (stale && !isTyping) enqueue(show);
  else if (!one("#bar:is(:hover, :focus-within)")) one("#bar").innerHTML = bar;
}

async function keepAsking() {
  if (!document.hidden) await askForNews().catch(() => notify(UNREACHABLE, "offline"));
  setTimeout(keepAsking, NEWS_MILLISECONDS);
}

focusPane();
scrollToStart();
setTimeout(keepAsking, NEWS_MILLISECONDS);
