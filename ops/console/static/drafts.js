// Keeps what is typed into a form until that is sent: through a reload, a look at another page, or
// signing in again. Only this tab has it.

const restored = new WeakSet();
const nameOf = (form) => `draft ${form.dataset.draft}`;
const controlsOf = (form) => [...form.elements].filter((one) => one.matches("input:not([type=hidden]), select, textarea"));
const isBox = (control) => ["checkbox", "radio"].includes(control.type);

function save(form) {
  const typed = controlsOf(form).filter((one) => one.checked || !isBox(one)).map((one) => [one.name, one.value]);
  sessionStorage.setItem(nameOf(form), new URLSearchParams(typed));
}

// Whether a form inside the node has something that is typed and not sent.
export const hasDraft = (node) => [...node.querySelectorAll("[data-draft]")].some((form) => nameOf(form) in sessionStorage);

export function forget(form) {
  sessionStorage.removeItem(nameOf(form));
}

export function restore() {
  for (const form of document.querySelectorAll("[data-draft]")) {
    if (restored.has(form)) continue;
    restored.add(form);
    form.autocomplete = "off"; // The browser's own restoring could fill one question's form from another's.
    if (!(nameOf(form) in sessionStorage)) continue;
    const typed = new URLSearchParams(sessionStorage.getItem(nameOf(form)));
    for (const control of controlsOf(form)) {
      const [property, value] = isBox(control) ? ["checked", typed.has(control.name, control.value)] : ["value", typed.get(control.name)];
      if (value === null || control[property] === value) continue;
      control[property] = value;
      control.closest("form details")?.setAttribute("open", ""); // What it sends must show.
    }
  }
}

export function start() {
  restore();
  document.addEventListener("input", ({ target: { form } }) => form?.dataset.draft && save(form));
  document.getElementById("sign-out")?.addEventListener("submit", () => sessionStorage.clear());
}
