// Keeps a page's regions as the server has them. Each has an id, and one of these:
//   data-pulse        every second, from /live
//   data-live         every three seconds, from the page's own address
//   data-live="once"  only after a form, or when the tab comes back into view

import { morph } from "./morph.js";

const PULSE_MS = 1000;
const REFRESH_MS = 3000;
const TIMEOUT_MS = 45000;
const troubles = { isUnreachable: false, isStale: false };
let [asked, shown] = [0, 0];

// Whether the page is now up to date. The document then gets the event "refreshed".
export async function refresh({ isRoutine = false } = {}) {
  const settled = isRoutine ? [...document.querySelectorAll("[data-live=once]")] : [];
  const number = ++asked;
  const { status, page } = await read(location.href, settled.map((it) => it.id).join(" "));
  const failure = document.getElementById("failure");
  if (status === 200 && failure) location.reload();
  if (number < shown) return true; // A later one has come first, and knew more.
  if (status === 200) shown = number;
  if (status === 404 || (page && failure)) showFailure(page);
  tell({ isStale: status !== 200 && !document.getElementById("failure") });
  if (status !== 200) return false;
  update(isRoutine ? "[data-live]" : "[data-live], [data-pulse]", page);
  document.dispatchEvent(new Event("refreshed"));
  return true;
}

async function pulse() {
  const { page } = await read("/live", "", TIMEOUT_MS / 3);
  const content = document.getElementById("notices").nextElementSibling;
  const top = content.getBoundingClientRect().top;
  if (page) update("[data-pulse]", page);
  tell({ isUnreachable: !page });
  // A new notice must not push along what is being read.
  const pushed = content.getBoundingClientRect().top - top;
  if (pushed && scrollY) scrollBy(0, pushed);
}

// It gives nothing unless Hiro answered, and not a proxy.
async function read(address, settled, timeout = TIMEOUT_MS) {
  try {
    const options = { headers: { "Hiro-Settled": settled }, signal: AbortSignal.timeout(timeout) };
    const response = await fetch(address, options);
    if (response.status === 401) location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("state") ? { status: response.status, page } : {};
  } catch {
    return {};
  }
}

function update(selector, page) {
  const focused = document.activeElement;
  for (const region of document.querySelectorAll(selector)) {
    const fresh = page.getElementById(region.id);
    const hadFocus = region.contains(focused);
    if (fresh) morph(region, fresh);
    if (hadFocus && document.activeElement !== focused) {
      region.tabIndex = -1;
      (document.getElementById(focused.id) ?? region).focus({ preventScroll: true });
    }
  }
}

// A page whose record has gone must not go on showing it, or offering to change it.
function showFailure(page) {
  const content = (of) => [...of.querySelectorAll("main > :not(#notices, #toast, noscript)")];
  if (document.getElementById("failure")?.isEqualNode(page.getElementById("failure"))) return;
  for (const it of content(document)) it.remove();
  document.getElementById("notices").after(...content(page));
  document.title = page.title;
}

function tell(news) {
  const { isUnreachable, isStale } = Object.assign(troubles, news);
  const cause = isUnreachable ? "Hiro cannot be reached, so this" : isStale && "This";
  show("connection", cause ? `${cause} page may be out of date.` : "", isUnreachable ? "banner bad" : "banner warn");
  if (isUnreachable) show("state", "no connection", "state bad");
}

function show(id, text, className) {
  const place = document.getElementById(id);
  if (place.textContent === text) return;
  const line = Object.assign(document.createElement("p"), { textContent: text, className });
  place.replaceChildren(...(text ? [line] : []));
}

// The two go on apart, so that a slow page cannot hide that an actor is down.
async function every(milliseconds, action) {
  for (;;) {
    await new Promise((done) => setTimeout(done, milliseconds));
    if (!document.hidden) await action().catch(reportError);
  }
}

const isLive = () => document.querySelector("[data-live]");
every(PULSE_MS, pulse);
every(REFRESH_MS, async () => isLive() && refresh({ isRoutine: true }));
document.addEventListener("visibilitychange", () => !document.hidden && isLive() && refresh());
