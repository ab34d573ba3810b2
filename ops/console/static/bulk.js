// Sends the form of a bulk action or a backfill again and again, until it is done or the reader leaves the page.

export function start() {
  const panel = document.querySelector("[data-repeats]");
  if (!panel) return;
  let isLeaving = false;
  addEventListener("beforeunload", () => (isLeaving = true));
  const goOn = () => isLeaving || panel.querySelector("form[data-unfinished]")?.requestSubmit();
  new MutationObserver(goOn).observe(panel, { childList: true });
}
