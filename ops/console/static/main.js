// Every page works without this. It makes them live, and quicker to use.

import * as bulk from "./bulk.js";
import * as drafts from "./drafts.js";
import * as forms from "./forms.js";
import * as live from "./live.js";
import * as steady from "./steady.js";
import { localize } from "./times.js";

const root = document.documentElement;
// What a graph that is wider than its panel opens at, the best first.
const LANDMARKS = ["[aria-current]", ".step:is(.is-running, .is-waiting)", ".step.is-failed", ".card"];

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  // A cookie, so that the server can send the next page in the right colours.
  document.cookie = `stretto_theme=${root.dataset.theme}; path=/console; max-age=31536000; samesite=lax`;
}

// A notice is shown once, and not again on a reload.
function forgetNotice() {
  const address = new URL(location);
  if (!address.searchParams.has("did")) return;
  address.searchParams.delete("did");
  history.replaceState(null, "", address);
}

function centreGraphs() {
  for (const canvas of document.querySelectorAll(".canvas")) {
    const card = LANDMARKS.map((selector) => canvas.querySelector(selector)).find(Boolean);
    const [inner, outer] = [card, canvas].map((one) => one.getBoundingClientRect());
    canvas.scrollLeft += inner.x + inner.width / 2 - (outer.x + outer.width / 2);
  }
}

localize(document);
forgetNotice();
centreGraphs();
drafts.start();
steady.start();
forms.start();
live.start();
bulk.start();
document.getElementById("theme")?.addEventListener("click", switchTheme);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !document.querySelector(":popover-open")) document.querySelector("[data-close]")?.click();
});
addEventListener("beforeunload", () => root.classList.add("loading"));
addEventListener("pageshow", () => root.classList.remove("loading"));
