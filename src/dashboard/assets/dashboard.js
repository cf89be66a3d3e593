// Refreshes pages in place, previews schedules as they are typed, and keeps the visitor's place and
// settings. Nothing depends on it.
"use strict";

const REFRESH_MS = 3000;
const PREVIEW_MS = 200;
const GIVE_UP_MS = 60000;
const byId = (id) => document.getElementById(id);

async function load(url, options) {
  const headers = { "X-Punctual-Refresh": "1" };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(GIVE_UP_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // The application's own login redirects a session that has ended, to a page that is not ours.
  const isOurs = "punctual" in page.documentElement.dataset;
  const isSignedOut = response.status === 401 || (!isOurs && (response.redirected || response.status === 403));
  return { status: response.status, url: response.url, page, isOurs, isSignedOut };
}

function showInLocalZone(page) {
  const format = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
  for (const time of page.querySelectorAll("[data-clock]")) time.textContent = format.format(new Date(time.dataset.clock));
  for (const zone of page.querySelectorAll("[data-zone]")) zone.textContent = format.resolvedOptions().timeZone;
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Makes `shown` like `fresh` but keeps its nodes, and so focus, typed text and what is unfolded.
function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches("input:not([type=hidden]), select, textarea")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }

  const unused = new Map();
  for (const child of shown.childNodes) {
    if (!unused.has(identity(child))) unused.set(identity(child), []);
    unused.get(identity(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unused.get(identity(child))?.shift(), child]);
  for (const child of [...unused.values()].flat()) child.remove();
  let place = shown.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) update(kept, child);
    if (kept && kept === place) place = place.nextSibling;
    else shown.insertBefore(kept ?? child, place);
  }
}

// A row must not move while it is being read or pressed.
function isInUse() {
  return !getSelection().isCollapsed || document.querySelector("main .rows .button:hover, .alerts .button:hover");
}

let freshAt = new Date();

function warn(cause) {
  byId("stale").textContent = `Not updated since ${freshAt.toLocaleTimeString()}. ${cause}`;
  byId("stale").hidden = false;
}

async function refresh() {
  const { status, url, page, isSignedOut } = await load(location.href);
  if (isSignedOut) return warn("Reload the page to sign in again.");
  const main = page.getElementById("main");
  if (!main || (status >= 500 && document.body.dataset.live !== "outage")) {
    return warn(page.getElementById("cause")?.textContent ?? `The server answered ${status}.`);
  }
  // A page of a list that has no rows left leads to the page before.
  if (url !== location.href.split("#")[0]) history.replaceState(null, "", url);
  showInLocalZone(page);
  const focused = document.activeElement;
  update(byId("main"), main);
  // Moving a row takes the focus from it.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = page.title;
  document.body.dataset.live = page.body.dataset.live ?? "";
  freshAt = new Date();
  byId("stale").hidden = true;
}

async function keepFresh() {
  byId("live-switch").hidden = false;
  for (let waited = 0; ; waited++) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    // A resting pointer holds a page back, but not for good.
    if (document.hidden || !byId("live").checked || (isInUse() && waited < 5)) continue;
    waited = 0;
    await refresh().catch(() => warn("The dashboard cannot be reached."));
  }
}

// Gives the answer to a preview of the form, or nothing if none came.
function loadPreview(form) {
  const body = new URLSearchParams(new FormData(form));
  body.set("preview", "1");
  return load(form.action, { method: "POST", body }).catch(() => undefined);
}

function previewWhileTyping(field) {
  let timer;
  async function preview() {
    const text = field.value;
    const answer = await loadPreview(field.form);
    if (field.value !== text) return;
    const fresh = answer?.page.getElementById("preview");
    if (fresh) return update(byId("preview"), fresh);
    const cause = answer?.isSignedOut ? "You are signed out" : "The dashboard is not answering";
    const warning = Object.assign(document.createElement("p"), { className: "bad-text" });
    warning.textContent = `${cause}, so there is no preview.`;
    byId("preview").replaceChildren(warning);
  }
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(preview, PREVIEW_MS);
  });
}

// The application's own login page, or a proxy's error, would lose what was typed. So a form is
// sent only once the dashboard has answered a preview of it.
function sendOnlyToTheDashboard(form) {
  let isChecked = false;
  form.addEventListener("submit", async (event) => {
    if (isChecked) return;
    event.preventDefault();
    const answer = await loadPreview(form);
    if (answer?.isOurs) {
      isChecked = true;
      form.requestSubmit(event.submitter);
      isChecked = false;
      return;
    }
    byId("unsent").textContent = answer?.isSignedOut
      ? "You are signed out, so nothing was saved. Sign in again in another tab, and then save."
      : "The dashboard is not answering, so nothing was saved. Try again.";
    byId("unsent").hidden = false;
  });
}

function remember(checkbox) {
  const name = `punctual.${checkbox.id}`;
  checkbox.checked = (sessionStorage.getItem(name) ?? String(checkbox.checked)) === "true";
  checkbox.addEventListener("change", () => sessionStorage.setItem(name, checkbox.checked));
}

const PLACE = "punctual.place";
const rows = () => [...document.querySelectorAll("main :is(tr, article)[data-key]")];
const buttonsOf = (row) => [...row.querySelectorAll(".button")];

function notePlace(button) {
  const row = button.closest(":is(tr, article)[data-key]");
  if (!row) return;
  const place = { path: location.pathname, scrollY, row: identity(row), index: rows().indexOf(row) };
  const buttons = buttonsOf(row);
  sessionStorage.setItem(PLACE, JSON.stringify({ ...place, button: buttons.indexOf(button), buttons: buttons.length }));
}

function returnToPlace() {
  const place = JSON.parse(sessionStorage.getItem(PLACE));
  if (place?.path !== location.pathname) return;
  sessionStorage.removeItem(PLACE);
  if (!byId("notice")) return;
  scrollTo(0, place.scrollY);
  // If the button has gone, the focus goes to a row, so that a second Enter presses no other.
  const row = rows().find((row) => identity(row) === place.row);
  const hasSameButtons = row && buttonsOf(row).length === place.buttons;
  const target = hasSameButtons ? buttonsOf(row)[place.button] : (row ?? rows()[place.index] ?? rows().at(-1));
  target?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("main .button");
  if (!button) return;
  // Another replica might get the second half of a double click, and would not know of the first.
  if (event.detail > 1 && button.form?.method === "post") return event.preventDefault();
  notePlace(button);
  // The fragment is for a browser without scripts, and would scroll to a place of its own.
  if (button.form?.method === "post") button.form.action = button.form.action.split("#")[0];
});
document.addEventListener("pointerover", ({ target }) => {
  const time = target.closest("time");
  if (!time || byId("exact").checked) return;
  const local = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  time.firstElementChild.title = `${time.title}\n${local}`;
});
showInLocalZone(document);
for (const checkbox of document.querySelectorAll("#live, #exact")) remember(checkbox);
returnToPlace();
if ("live" in document.body.dataset) keepFresh();
if (byId("schedule")) {
  previewWhileTyping(byId("schedule"));
  sendOnlyToTheDashboard(byId("schedule").form);
}
