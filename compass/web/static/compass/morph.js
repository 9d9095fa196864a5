// Changes a DOM tree to match a fresh rendering of it. Nodes that stay are never replaced, so typed text, choices,
// focus, scroll and open disclosures all survive. Give an id to anything that can move or disappear.

const SET_IN_THE_BROWSER = new Set(["open", "data-settling", "data-opened"]);
const FILLED_IN_THE_BROWSER = "output, [data-part]"; // With an action's message, and by parts.js.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.isEqualNode(fresh)) {
    morphAttributes(old, fresh);
    if (!old.matches(FILLED_IN_THE_BROWSER)) morphChildren(old, fresh);
  }
}

function morphAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !SET_IN_THE_BROWSER.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !SET_IN_THE_BROWSER.has(name)) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, identity);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(identity(child))?.shift(), child]);
  for (const gone of [...spare.values()].flat()) gone.remove();

  // Moving a node would blur it, so the one with the focus stays put and the others move around it.
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    const node = kept ?? child;
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else old.insertBefore(node, next);
    if (kept) morph(kept, child);
  }
}

function identity(node) {
  return `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("name") ?? ""}`;
}
