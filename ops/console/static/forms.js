// Sends forms without leaving the page, so that neither they nor the others lose what was typed.

import { forget } from "./drafts.js";
import { refresh } from "./live.js";
import { close, toast, warn } from "./notices.js";
import { fetchPage } from "./pages.js";
import { withZone } from "./times.js";

// The outcomes with which what was typed has not been taken.
const UNTAKEN = ["late", "unsent"];

function unmark(form) {
  form.querySelector(".alert").replaceChildren();
  form.querySelectorAll(".fault").forEach((one) => one.remove());
  for (const control of form.elements) ["aria-invalid", "aria-errormessage"].forEach((name) => control.removeAttribute(name));
}

// Puts each fault under its field, and any other where the form has room for it.
function mark(form, page) {
  const alert = form.querySelector(".alert");
  alert.append(...(page.getElementById("problem")?.childNodes ?? []));
  for (const fault of page.querySelectorAll("[data-fault]")) {
    const controls = [...form.elements].filter((one) => one.name === fault.dataset.fault);
    const field = controls[0]?.closest(".field");
    Object.assign(fault, { className: "fault", id: `fault-${form.dataset.draft}-${fault.dataset.fault}` });
    field ? field.append(fault) : alert.append(...fault.childNodes);
    field?.closest("form details")?.setAttribute("open", "");
    for (const control of field ? controls : []) {
      control.setAttribute("aria-invalid", "true");
      control.setAttribute("aria-errormessage", fault.id);
    }
  }
  const marked = form.querySelectorAll(".fault").length;
  if (marked) alert.append(`Nothing was sent. Mend the ${marked > 1 ? `${marked} marked fields` : "marked field"}.`);
  form.querySelector("[aria-invalid]")?.focus();
}

// The server has led back to this page, and says what came of the form.
async function conclude(form, outcome, notice) {
  const card = form.closest("[data-gone]");
  if (!UNTAKEN.includes(outcome)) {
    (card?.querySelectorAll("form") ?? [form]).forEach(forget);
    if (!card?.dataset.stamp) form.reset();
  }
  if (form.popover) form.hidePopover();
  toast(notice);
  await refresh();
  if (card?.querySelector(".closed")) close(card, notice);
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  form.setAttribute("aria-busy", "true");
  try {
    const { response, page } = await fetchPage(form.getAttribute("action"), { method: "POST", body });
    const address = new URL(response.url);
    unmark(form);
    if (!response.redirected) {
      if (!response.ok) mark(form, page);
      else document.getElementById(form.dataset.into).replaceChildren(...page.getElementById(form.dataset.into).childNodes);
    } else if (address.pathname.endsWith("/sign-in")) {
      warn("signed-out");
      form.querySelector(".alert").textContent = "Nothing was sent, because your session has ended.";
    } else if (address.pathname === location.pathname && address.searchParams.has("did")) {
      await conclude(form, address.searchParams.get("did"), page.getElementById("notice").textContent);
    } else {
      forget(form);
      return location.assign(address);
    }
  } catch {
    form.querySelector(".alert").textContent = "The server did not answer. Check whether this took effect before you try again.";
  }
  form.removeAttribute("aria-busy");
}

export function start() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.method !== "post" || !form.querySelector(".alert[data-keep]")) return;
    event.preventDefault();
    if (!form.hasAttribute("aria-busy")) send(form, event.submitter);
  });
  // A filter's address names only what is set.
  document.addEventListener("formdata", ({ target: form, formData }) => {
    if (form.method === "post") return;
    const given = [...formData].filter(([, value]) => value);
    for (const { name } of form.elements) formData.delete(name);
    for (const [name, value] of given) formData.append(name, form.elements[name].type === "datetime-local" ? withZone(value) : value);
  });
  document.addEventListener("change", ({ target }) => target.closest("form[data-auto]")?.requestSubmit());
  document.addEventListener("keydown", (event) => {
    // Not from a button, whose choice would be left out, and which may be the way to back out.
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("input, select, textarea")?.form?.requestSubmit();
  });
  // Coming back to a page must not find its form still busy.
  addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));
}
