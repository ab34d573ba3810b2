// What a script tells the reader, in the places that the page has for it.

const SHOWN_FOR = 7000;

export function toast(text) {
  const place = document.getElementById("notice");
  place.textContent = text;
  place.getAnimations().forEach((one) => one.cancel());
  place.animate({ opacity: [1, 0] }, { delay: SHOWN_FOR, duration: 300, fill: "both" });
}

// Of a session that has ended, and of a page that is gone.
export function warn(which) {
  for (const one of document.querySelectorAll("[data-warning]")) one.hidden = one.dataset.warning !== which;
}

// Makes a card that the server no longer has say so, at the same size, and keeps its text to be copied.
export function close(card, message = card.dataset.gone) {
  if (!card.querySelector(".closed")) {
    for (const control of card.querySelectorAll("button, input, select, textarea")) {
      control[control.matches("textarea, input:not([type])") ? "readOnly" : "disabled"] = true;
    }
    card.append(document.getElementById("closed").content.cloneNode(true));
  } else if (message === card.dataset.gone) return;
  card.querySelector(".closed p").textContent = message;
}
