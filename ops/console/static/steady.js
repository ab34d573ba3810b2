// Keeps a refresh from changing what a click will do.

import { forget, hasDraft } from "./drafts.js";
import { close, toast } from "./notices.js";

// For how long a button that has moved takes no click, which may have been meant for another.
const UNARMED_FOR = 800;
const BUTTONS = "main :is(button, .button)";
const root = document.documentElement;
let pointer;
// Blank space around the page, which lets it be scrolled to where the pointer is.
let above = 0, below = 0;

const contains = (box) => pointer && box.left <= pointer.x && pointer.x <= box.right && box.top <= pointer.y && pointer.y <= box.bottom;
const isPointedAt = (element) => contains(element.getBoundingClientRect());

// Whether the items of a list are to keep their places: none goes, and new ones come last.
export const isHeld = (list) => list.hasAttribute("data-steady") && isPointedAt(list);

// Whether a node that the server no longer has is to stay.
export function stays(node, held) {
  if (node.nodeType !== Node.ELEMENT_NODE || !node.id) return false;
  if (!node.dataset.gone) return node.matches(":popover-open, :has(:popover-open)") || (held && node.matches("tr"));
  if (!held && !hasDraft(node)) return false;
  // The top of a long form may be out of sight.
  if (hasDraft(node) && !node.querySelector(".closed")) toast(node.dataset.gone);
  close(node);
  return true;
}

function makeRoom(over, under) {
  root.style.setProperty("--above", `${(above = over)}px`);
  root.style.setProperty("--below", `${(below = under)}px`);
}

function pin(button, top) {
  const drift = () => button.getBoundingClientRect().top - top;
  if (drift() >= 1) makeRoom(Math.max(0, above - drift()), below + Math.max(0, drift() - above));
  if (Math.abs(drift()) >= 1) scrollBy(0, drift());
  if (drift() <= -1) makeRoom(above - drift(), below);
}

// Makes a change to the page, and leaves the button that is pointed at where it was.
export function steadily(change) {
  const before = new Map([...document.querySelectorAll(BUTTONS)].map((one) => [one, one.getBoundingClientRect()]));
  const [pointed, place] = [...before].find(([, box]) => contains(box)) ?? [];
  change();
  if (pointed?.isConnected) pin(pointed, place.top);
  else makeRoom(0, 0);
  for (const button of document.querySelectorAll(BUTTONS)) {
    const [old, box] = [before.get(button), button.getBoundingClientRect()];
    const hasMoved = !old || Math.hypot(box.x - old.x, box.y - old.y) > 4;
    if (hasMoved && button.matches("button") && !button.disabled) button.animate({ pointerEvents: ["none", "none"] }, UNARMED_FOR);
  }
}

export function start() {
  for (const type of ["pointermove", "pointerdown"]) addEventListener(type, ({ x, y }) => (pointer = { x, y }));
  // A finger is taken to stay where it was, since it may come down there again.
  root.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && (pointer = undefined));
  document.addEventListener("click", (event) => {
    // The second of a double click, whatever has come to be under it.
    if (event.detail > 1 && event.target.closest("form[method=post] button")) return event.preventDefault();
    const card = event.target.closest("[data-dismiss]")?.closest("[data-gone]");
    card?.querySelectorAll("[data-draft]").forEach(forget);
    if (card) steadily(() => card.remove());
  });
}
