// Refreshes pages in place and previews schedules as they are typed. Nothing depends on it.
"use strict";

const REFRESH_MS = 3000;
const PREVIEW_MS = 200;
const GIVE_UP_MS = 60000;
const byId = (id) => document.getElementById(id);

async function load(url, options) {
  const headers = { "X-Punctual-Refresh": "1" };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(GIVE_UP_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // The application's own login redirects a session that has ended.
  return { status: response.redirected ? 401 : response.status, page };
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Makes `shown` like `fresh` but keeps its nodes, and so focus, typed text and what is unfolded.
function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches("input, select, textarea")) return;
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
  const { status, page } = await load(location.href);
  if (status === 401) return warn("Reload the page to sign in again.");
  const main = page.getElementById("main");
  if (!main || (status >= 500 && document.body.dataset.live !== "outage")) {
    return warn(page.getElementById("cause")?.textContent ?? `The server answered ${status}.`);
  }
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

function previewWhileTyping(field) {
  let timer;
  async function preview() {
    const text = field.value;
    const body = new URLSearchParams({ schedule: text, preview: "1" });
    const { page } = await load(field.form.action, { method: "POST", body });
    const fresh = page.getElementById("preview");
    if (fresh && field.value === text) update(byId("preview"), fresh);
  }
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(preview, PREVIEW_MS);
  });
}

function remember(checkbox) {
  const name = `punctual.${checkbox.id}`;
  checkbox.checked = sessionStorage.getItem(name) === "true";
  checkbox.addEventListener("change", () => sessionStorage.setItem(name, checkbox.checked));
}

document.addEventListener("pointerover", ({ target }) => {
  const time = target.closest("time");
  if (!time || byId("exact").checked) return;
  const local = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  time.firstElementChild.title = `${time.title}\n${local}`;
});
if ("live" in document.body.dataset) keepFresh();
if (byId("schedule")) previewWhileTyping(byId("schedule"));
if (byId("exact")) remember(byId("exact"));
