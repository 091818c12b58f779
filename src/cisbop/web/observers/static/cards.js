// The screens of words between the trials.

const card = document.getElementById("card");

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => element("p", {}, part));

/** A small drawing of a trial, with the key for each picture that can be chosen. */
export const sketch = (withTop) =>
  element(
    "div",
    { className: "sketch", ariaHidden: "true" },
    ...[withTop ? "↑" : "", "←", "→"].map((key) => element("span", {}, key)),
  );

/**
 * Show a card. It resolves to the place in `actions` of the one that is chosen.
 * An action is `{ label }`, with `href` for a link and `quiet` for a lesser one.
 */
export function showCard(title, content, actions = []) {
  return new Promise((resolve) => {
    const controls = actions.map(({ label, href, quiet }, place) => {
      const className = quiet ? "action quiet" : "action";
      const onclick = (event) => {
        // The second half of a double click was meant for the screen before.
        if (event.detail > 1) return event.preventDefault();
        if (href) return;
        for (const control of controls) control.disabled = true;
        resolve(place);
      };
      if (href) return element("a", { className, href, onclick }, label);
      return element("button", { className, type: "button", onclick }, label);
    });
    card.replaceChildren(element("h1", {}, title), ...content);
    if (controls.length) card.append(element("div", { className: "actions" }, ...controls));
    document.getElementById("trial").hidden = true;
    card.hidden = false;
    scrollTo(0, 0);
    // Enter goes on wherever that is the only thing to do. Consent needs a deliberate choice.
    const onlyOne = actions.length === 1 && !actions[0].quiet;
    (onlyOne ? controls[0] : card).focus({ preventScroll: true });
  });
}
