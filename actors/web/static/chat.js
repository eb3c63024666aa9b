// A turn as it forms. It stays on show until the server's transcript has it.

import { refresh } from "./live.js";
import { Refusal, get, newKey, post } from "./routes.js";
import { toast } from "./toast.js";

const RECONNECT_MS = 1000;
const [composer, message, send, stop, turn] = ["composer", "message", "send", "stop", "turn"].map(
  (id) => document.getElementById(id),
);
const parts = [".said", ".notice", ".prose", ".working span", "progress"];
const [said, notice, prose, status, progress] = parts.map((it) => turn.querySelector(it));
const talk = composer.parentElement;
const conversation = composer.dataset.conversation;
const over = new Set();
// Each is {key, text}. What seems not to have arrived keeps its key, in case it did.
let current, unsent;

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (unread + chunk.value).split("\n\n");
    unread = whole.pop();
    yield* whole.filter((it) => it.startsWith("data: ")).map((it) => JSON.parse(it.slice(6)));
  }
}

function keepingTheEndInView(change) {
  current.isInView = talk.getBoundingClientRect().bottom < innerHeight + 120;
  change();
  if (current.isInView) talk.scrollIntoView({ block: "end" });
}

function showEvent(event) {
  if (event.html !== undefined) prose.innerHTML = event.html; // Escaped by the server.
  if (event.kind === "notice") [notice.textContent, notice.hidden] = [event.text, false];
  if (event.answer) document.getElementById("announcer").textContent = event.answer.answer;
  status.textContent = event.kind === "progress" ? event.text : "";
  progress.hidden = !event.total;
  if (event.total) progress.value = (event.done ?? 0) / event.total;
}

function setCurrent(next) {
  const hadFocus = document.activeElement === stop;
  if (current) over.add(current.key);
  current = next;
  turn.hidden = stop.hidden = !current;
  send.ariaDisabled = current ? "true" : null;
  if (hadFocus) message.focus();
}

function take(text) {
  if (current) return;
  const key = unsent?.text === text ? unsent.key : newKey();
  unsent = undefined;
  history.replaceState(null, "", `/chat?${new URLSearchParams({ name: conversation })}`);
  follow({ key, text, opened: post("/api/chat", { text, conversation, stream: true }, key) });
}

async function follow(it) {
  setCurrent(it);
  [said.textContent, prose.textContent, status.textContent] = [it.text, "", "Thinking…"];
  progress.hidden = notice.hidden = true;
  talk.scrollIntoView({ block: "end" });
  let refusal = await listen(it, it.opened ?? get(`/api/chat/${it.key}`));
  while (current === it) {
    const isFresh = await refresh();
    if (current !== it) return;
    if (refusal || (isFresh && running()?.value !== it.key)) return giveBack(it, refusal);
    status.textContent = isFresh ? "Still working…" : "Reconnecting…";
    await new Promise((done) => setTimeout(done, RECONNECT_MS));
    refusal = await listen(it, get(`/api/chat/${it.key}`));
  }
}

// It gives Hiro's refusal, if there is one. A stream that breaks or is gone says nothing of the turn.
async function listen(it, opened) {
  try {
    for await (const event of events(await opened)) {
      if (current !== it) return;
      if (event.error) return new Refusal(event.error);
      keepingTheEndInView(() => showEvent(event));
    }
  } catch (error) {
    if (error.code && opened === it.opened) return error;
  }
}

function giveBack(it, refusal) {
  setCurrent();
  if (!refusal) over.delete((unsent = it).key);
  message.value = [it.text, message.value].filter(Boolean).join("\n");
  if (refusal?.code !== "cancelled") toast([refusal?.words ?? "That was not sent. Try again."], { isTrouble: true });
}

function running() {
  return document.getElementById("running");
}

// The turn may have ended; or one may be under way from before a reload, or from another tab.
function catchUp() {
  if (current && document.querySelector(`[data-ended="${current.key}"]`)) {
    const { isInView = true } = current;
    setCurrent();
    if (isInView) talk.scrollIntoView({ block: "end" });
  }
  const it = running();
  if (it && !current && !over.has(it.value)) follow({ key: it.value, text: it.textContent });
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = message.value.trim();
  if (text && !current) {
    message.value = "";
    take(text);
  }
  message.focus();
});
message.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
  if (event.key === "Escape" && current) stop.click();
});
stop.addEventListener("click", async () => {
  const { key, opened } = current;
  status.textContent = "Stopping…";
  await opened?.catch(() => {}); // Or the stop could arrive first.
  post(`/api/chat/${key}/stop`, {}).catch((error) => toast([error.words], { isTrouble: true }));
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-example]")) message.value = target.textContent;
  // After a tap on a reply, the focus would only bring up a phone's keyboard.
  if (target.matches("[data-example], [data-reply]:focus-visible")) message.focus();
  if (target.matches("[data-reply]")) take(target.dataset.reply);
});
document.addEventListener("refreshed", catchUp);
catchUp();
if (document.querySelector("#transcript .said")) talk.scrollIntoView({ block: "end" });
if (matchMedia("(pointer: fine)").matches) message.focus({ preventScroll: true });
