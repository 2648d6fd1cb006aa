// Elements are built from nodes and never from markup, so a string is only ever text.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    // The content security policy forbids a style attribute, but not the style object.
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child !== false);

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show replaces an element's children unless they are the same, so that a
// selection survives the next poll and a screen reader does not repeat itself.
export function show(id, ...children) {
  const target = document.getElementById(id);
  const next = build(target.cloneNode(), {}, children);
  if (!next.isEqualNode(target)) target.replaceChildren(...next.childNodes);
}

// tint is the attribute that paints an element in one of the style sheet's colours.
export const tint = (colour) => ({ "--tint": `var(--${colour})` });

export const legendEntry = (colour, label, value) => html("li", tint(colour), label, " ", html("b", {}, value));

export const fact = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
