// Makes an element like its fresh copy, and touches only what differs. So a selection, the focus,
// a scroll position, a fold and typed text all stay.

const THE_PAGES_OWN = new Set(["open", "aria-busy", "tabindex"]);

export function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (THE_PAGES_OWN.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

function morphChildren(parent, fresh) {
  const wanted = [...fresh.childNodes];
  const spare = new Set([...parent.childNodes].filter((it) => !isBlank(it)));
  const pairs = new Map();
  for (const keyOf of [identity, likeness]) {
    const candidates = new Map();
    for (const it of spare) {
      const key = keyOf(it);
      if (key) candidates.get(key)?.push(it) ?? candidates.set(key, [it]);
    }
    for (const it of wanted.filter((it) => !pairs.has(it) && !isBlank(it))) {
      const old = candidates.get(keyOf(it))?.shift();
      if (spare.delete(old)) pairs.set(it, old);
    }
  }
  // These go first, so that what stays need not move, which would cost it the focus.
  for (const it of [...parent.childNodes]) if (spare.has(it) || isBlank(it)) it.remove();
  let place = parent.firstChild;
  for (const it of wanted) {
    const node = pairs.get(it) ?? it;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
    if (node !== it) morph(node, it);
  }
}

function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeValue;
  const name = node.getAttribute("id") ?? node.dataset.api ?? node.getAttribute("name");
  const inner = node.hasAttribute("id") ? "" : node.querySelector("[id]")?.getAttribute("id");
  return name || inner ? `${node.nodeName} ${name} ${inner}` : node.outerHTML;
}

// What has a name of its own is never taken for another: text typed for one record stays there.
function likeness(node) {
  return !node.matches?.("[id], [name], form") && node.nodeName;
}

function isBlank(node) {
  return node.nodeType === Node.TEXT_NODE && !node.nodeValue.trim();
}
