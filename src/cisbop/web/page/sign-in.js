// The token of a private library, which comes with a link or is typed.

import * as api from "./api.js";
import { byId } from "./dom.js";

const dialog = byId("sign-in");
const problem = byId("sign-in-error");

/** A link's token may be percent-encoded or pasted as it is. Either way, + is a plus. */
function spellings(text) {
  try {
    return new Set([decodeURIComponent(text), text]);
  } catch {
    return [text];
  }
}

/** Sign in with the `#token=` of the link, if it has one, and take that out of the address bar. */
export async function useLinkToken() {
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!given) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  for (const token of spellings(given)) {
    try {
      return await api.signIn(token);
    } catch {
      problem.textContent = "The token in this link was refused. The server may have a new one.";
    }
  }
}

/** Ask until the right token is given. */
export function askForToken() {
  dialog.oncancel = (event) => event.preventDefault();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      try {
        await api.signIn(event.target.elements.token.value.trim());
        event.target.reset();
        problem.textContent = "";
        dialog.close();
        resolve();
      } catch (error) {
        problem.textContent =
          error.status === 401 ? "That is not this library's token." : error.message;
      }
    };
  });
}

// A link with a token may differ from this page's only after the #, and then loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
