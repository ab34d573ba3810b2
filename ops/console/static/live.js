// Keeps the page up to date, at the pace that it names, and follows links within it.

import { hasDraft, restore } from "./drafts.js";
import { morph } from "./morph.js";
import { warn } from "./notices.js";
import { fetchPage } from "./pages.js";
import { steadily } from "./steady.js";

const RETRY = 3000;
const app = document.getElementById("app");
let paused = false;
let timer, fetching;
// The link that opened the step, to which closing it returns.
let opener;

function showState(state) {
  const button = document.getElementById("live");
  if (!button) return;
  button.hidden = false;
  button.dataset.state = state;
  button.textContent = { live: "Live", paused: "Paused", held: "Held", lost: "Reconnecting" }[state];
  button.setAttribute("aria-pressed", !paused);
}

function schedule(least = 0) {
  clearTimeout(timer);
  const pace = Number(app.dataset.pace);
  if (pace && !paused && !document.hidden) timer = setTimeout(refresh, Math.max(pace, least));
}

// Returns whether it could.
export async function refresh() {
  clearTimeout(timer);
  fetching?.abort();
  const { signal } = (fetching = new AbortController());
  const stamps = [...app.querySelectorAll("[data-stamp]")].map((one) => one.dataset.stamp);
  const began = performance.now();
  try {
    const { response, page } = await fetchPage(location.href, { signal, headers: { "Stretto-Has": stamps.join(" ") } });
    // The session has ended, or what the page showed is gone.
    const lapse = response.redirected ? "signed-out" : [403, 404].includes(response.status) && "gone";
    if (lapse && !hasDraft(app)) return location.reload();
    warn(lapse);
    if (lapse || !response.ok) throw new Error(response.statusText);
    steadily(() => {
      morph(app, page.getElementById("app"));
      restore();
    });
    document.title = page.title;
    showState(paused ? "paused" : app.querySelector("[data-behind]") ? "held" : "live");
    schedule(2 * (performance.now() - began)); // A slow server is asked less often.
    return true;
  } catch {
    if (signal.aborted) return true;
    showState("lost");
    schedule(RETRY);
    return false;
  }
}

async function follow(event) {
  const link = event.target.closest("a[data-soft]");
  if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.getAttribute("href"));
  if (!(await refresh())) return location.reload();
  const inspector = document.getElementById("inspector");
  if (link.hasAttribute("data-close")) {
    opener?.focus();
  } else if (inspector) {
    if (!inspector.contains(link) && link.isConnected) opener = link;
    inspector.scrollTop = 0;
    // By keyboard it is hundreds of steps away, and where it is not beside the graph, far below.
    if (!event.detail || getComputedStyle(inspector).position !== "sticky") inspector.focus();
  }
}

export function start() {
  if (!app) return;
  showState("live");
  schedule();
  addEventListener("popstate", refresh);
  document.addEventListener("visibilitychange", () => (document.hidden || paused || !app.dataset.pace ? schedule() : refresh()));
  app.addEventListener("click", follow);
  app.addEventListener("click", (event) => {
    if (!event.target.closest("#live")) return;
    paused = !paused;
    showState(paused ? "paused" : "live");
    paused ? schedule() : refresh();
  });
}
