// What a page says for a moment. Its parts are strings, which stay text, or nodes.

const place = document.getElementById("toast");

// One that offers a `remedy`, {label, act}, stays until it is answered.
export function toast(parts, { isTrouble = false, remedy } = {}) {
  const [line, words] = ["p", "span"].map((it) => document.createElement(it));
  words.append(...parts.filter(Boolean).flatMap((it) => [it, " "]));
  // With nothing to say, the last success still goes: it may just have been undone.
  if (!words.textContent.trim()) return place.querySelector("p:not(.bad)")?.remove();
  line.append(words);
  line.classList.toggle("bad", isTrouble);
  for (const it of place.querySelectorAll("p:not(:has(button))")) it.remove();
  place.append(line);
  if (remedy) line.append(closing(line, remedy.label, remedy.act), closing(line, "Discard"));
  else setTimeout(() => line.remove(), isTrouble || words.textContent.length > 40 ? 10000 : 3000);
}

// Only for HTML from the server, which has escaped it like the rest of the page.
export function fromServer(innerHTML) {
  return innerHTML && Object.assign(document.createElement("span"), { innerHTML });
}

function closing(line, textContent, act) {
  const button = Object.assign(document.createElement("button"), { textContent, className: "quiet" });
  button.addEventListener("click", () => {
    line.remove();
    act?.();
  });
  return button;
}
