// Changes one tree to match another in place, which keeps focus, scrolling and what is being typed.

import { isHeld, stays } from "./steady.js";

// The reader's folding, and what a script has said of a form.
const OWN = ["open", "aria-busy", "aria-invalid", "aria-errormessage", "autocomplete"];

export function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  } else if (!isKept(old, next)) {
    morphAttributes(old, next);
    morphChildren(old, next);
  }
}

// A script owns it, or the server has left it out as unchanged.
function isKept(old, next) {
  const stamp = old.getAttribute("data-stamp");
  return old.hasAttribute("data-keep") || (stamp && stamp === next.getAttribute("data-stamp"));
}

function morphAttributes(old, next) {
  const theirs = (name) => !OWN.includes(name);
  for (const name of old.getAttributeNames().filter(theirs)) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of next.getAttributeNames().filter(theirs)) {
    if (old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
}

const idOf = (node) => node.getAttribute?.("id");

function morphChildren(old, next) {
  // Those without an ID are paired in order, among those of the same name.
  const spare = Map.groupBy(old.childNodes, (node) => idOf(node) ?? node.nodeName);
  const held = isHeld(old);
  const wanted = [...next.childNodes].map((node) => {
    const match = spare.get(idOf(node) ?? node.nodeName)?.shift();
    if (match?.nodeName !== node.nodeName) {
      match?.remove();
      return node;
    }
    morph(match, node);
    return match;
  });
  const gone = [...spare.values()].flat();
  const kept = new Set(gone.filter((node) => node.matches?.(".fault") || stays(node, held)));
  gone.forEach((node) => kept.has(node) || node.remove());
  if (held) {
    // A table has its own order, so its new rows wait until the pointer has left.
    const fresh = wanted.filter((node) => idOf(node) && node.parentNode !== old);
    const appended = fresh.filter((node) => !node.matches("tr"));
    old.toggleAttribute("data-behind", fresh.length > appended.length);
    return old.append(...appended);
  }

  // Moving an element would take its focus, so text and new nodes are fitted in around them.
  let cursor = old.firstChild;
  for (const node of wanted) {
    while (cursor && cursor !== node && (cursor.nodeType === Node.TEXT_NODE || kept.has(cursor))) cursor = cursor.nextSibling;
    if (cursor === node) cursor = cursor.nextSibling;
    else old.insertBefore(node, cursor);
  }
}
