// Sends a bulk action's form again and again, until no run is left or the reader leaves the page.

export function start() {
  const panel = document.getElementById("bulk");
  if (!panel) return;
  let isLeaving = false;
  addEventListener("beforeunload", () => (isLeaving = true));
  const goOn = () => isLeaving || panel.querySelector("form[data-unfinished]")?.requestSubmit();
  new MutationObserver(goOn).observe(panel, { childList: true });
}
