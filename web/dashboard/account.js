// Signing in and out, and letting somebody else in.

import { h, onPress, patch } from "../dom.js";
import { get, messageOf, signOut, useCode, useToken } from "./api.js";

/** @param {string} text */
const code = (text) => h("code", {}, text);

export function signInForm() {
  const token = h("input", {
    type: "password",
    placeholder: "Token",
    "aria-label": "Token",
    autocomplete: "off",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
  });
  const form = h("form", { class: "toolbar" }, token, h("button", {}, "Sign in"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(token.value.trim());
  });
  return h(
    "div",
    { class: "card sign-in" },
    h("h1", {}, "Sign in"),
    h(
      "p",
      {},
      "Open a link from ",
      code("seedbed dashboard --link"),
      ", or from Share on the page.",
    ),
    h("p", {}, "Or paste the content of a coordinator's ", code("read.token"), ":"),
    form,
  );
}

/** If the address is a link that signs in, uses its code, and goes on to the view that it names. */
export async function followLink() {
  if (!location.hash.startsWith("#code=")) return;
  const link = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", `#${link.get("view") ?? "/runs"}`);
  await useCode(link.get("code") ?? "");
}

/** A link that signs one browser in, and opens what this one shows. */
async function invitation() {
  const { code, minutes } = await get("invitation", {}, AbortSignal.timeout(15_000));
  const link = new URL(location.href);
  link.hash = String(new URLSearchParams({ code, view: location.hash.slice(1) }));
  return [
    h("h2", {}, "Share this view"),
    h("input", { readonly: true, "aria-label": "Link", value: link.href }),
    h(
      "p",
      { class: "note" },
      `It signs one browser in, within ${minutes} minutes. Its user can then read every run's `,
      "commands, config and logs, and must be able to reach this address.",
    ),
  ];
}

/** @param {HTMLElement} buttons Their values are "share" and "sign-out". */
export function serveAccountButtons(buttons) {
  const dialog = document.body.appendChild(h("dialog", { class: "card" }));
  onPress(dialog, () => dialog.close());
  onPress(buttons, async (value) => {
    if (value === "sign-out") return signOut();
    const content = await invitation().catch((error) => h("p", {}, messageOf(error)));
    patch(dialog, content, h("button", {}, "Close"));
    dialog.showModal();
    dialog.querySelector("input")?.select();
  });
}
