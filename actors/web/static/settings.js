// What Settings needs beyond a plain form: uploads, consent that names a host, and this device's zone.

import { refresh } from "./live.js";
import { upload } from "./routes.js";
import { fromServer } from "./toast.js";

const byId = (id) => document.getElementById(id);
let uploads = Promise.resolve();

// The box stands for one origin. For another it is unticked, so that no consent is carried over.
function askForConsent() {
  const [address, box] = [byId("server-url"), byId("consent-box")];
  if (!address) return;
  const origin = URL.canParse(address.value) ? new URL(address.value).origin : "null";
  const isNew = origin !== "null" && origin !== byId("model-now").dataset.server;
  if (box.shownFor !== origin) box.checked = false;
  box.shownFor = box.value = byId("consent-host").textContent = origin;
  byId("consent").hidden = box.disabled = !isNew;
}

function offerOwnZone() {
  const [field, button] = [byId("zone"), byId("own-zone")];
  if (!field) return;
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  button.hidden = own === (field.value || field.placeholder);
  button.textContent = `Use this device's zone, ${own}`;
  button.onclick = () => {
    field.value = own;
    field.focus();
    offerOwnZone();
  };
}

async function importFile(file, { import: kind, megabytes }, line) {
  const tell = (tone, ...words) => {
    line.className = `banner ${tone}`;
    line.replaceChildren(Object.assign(document.createElement("strong"), { textContent: file.name }), "\n", ...words);
  };
  if (file.size > megabytes * 1e6) return tell("bad", `It is over ${megabytes} MB. Split it.`);
  tell("", "Importing…");
  try {
    const path = `/api/import/${kind}?name=${encodeURIComponent(file.name)}`;
    const { remark, is_trouble: isTrouble } = await (await upload(path, file)).json();
    tell(isTrouble ? "warn" : "good", fromServer(remark));
  } catch (error) {
    tell("bad", error.words ?? "Hiro did not answer. It is safe to try again.");
  }
}

// One at a time, in the order chosen.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.import) return;
  for (const file of [...target.files]) {
    const line = Object.assign(document.createElement("p"), { className: "banner", textContent: `${file.name}\nWaiting…` });
    byId("imported").prepend(line);
    uploads = uploads.then(() => importFile(file, target.dataset, line));
  }
  byId("imported").firstChild?.scrollIntoView({ block: "nearest" });
  uploads = uploads.then(() => refresh({ isRoutine: true }));
  target.value = "";
});

function update() {
  askForConsent();
  offerOwnZone();
}

document.addEventListener("input", update);
document.addEventListener("refreshed", update);
// A form's fields have their new values only after the event.
document.addEventListener("reset", () => setTimeout(update));
update();
