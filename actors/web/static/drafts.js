// What a draft's card needs beyond a plain form: attaching files, and closing its editor.

import { refresh } from "./live.js";
import { post } from "./routes.js";
import { toast } from "./toast.js";

// The most that the route takes at once.
const PIECE_BYTES = 2 * 1024 * 1024;
let uploads = Promise.resolve();

function inBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

async function attach(file, { attach: api, megabytes }) {
  const refuse = (why) => toast([`“${file.name}” was not attached.`, why], { isTrouble: true });
  if (file.size > megabytes * 1e6) return refuse(`A mail can carry ${megabytes} MB. Send a link instead.`);
  toast([`Attaching “${file.name}”…`]);
  try {
    const pieces = [];
    for (let at = 0; at < file.size; at += PIECE_BYTES) {
      const content = await inBase64(file.slice(at, at + PIECE_BYTES));
      pieces.push((await (await post("/api/mail/pieces", { content })).json()).result);
    }
    await post(api, { name: file.name, pieces });
    toast([`Attached “${file.name}”.`]);
    return true;
  } catch (error) {
    return refuse(error.words ?? "The file cannot be read. Choose it again.");
  }
}

// One at a time. A failure ends it, or the next file's success would hide what was said.
async function attachAll(files, options) {
  for (const file of files) if (!(await attach(file, options))) break;
  await refresh();
}

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.attach) return;
  const files = [...target.files];
  uploads = uploads.then(() => attachAll(files, target.dataset));
  target.value = "";
});
// A form is reset when it has been saved, too.
document.addEventListener("reset", ({ target }) => {
  const fold = target.closest(".draft details");
  if (!fold) return;
  if (fold.contains(document.activeElement)) fold.querySelector("summary").focus();
  fold.open = false;
});
