// Sends a form to the JSON route in its data-api, as an object of the fields that are not empty.
//   data-confirm  a question to ask first
//   data-anyway   a question to ask on a conflict; a yes sends it again with "anyway": true
//   data-done     what to say when it has worked
//   data-then     where to go then; {name} stands for that field of the form, or else of the result
//   data-keep     it edits a record, so its fields are not emptied, and its hidden ones, such as a
//                 version, are sent as they were when the editing began
//   data-changes  only what was changed is sent, and an emptied field as null
// A field with data-list is a list, with commas between.

import { refresh } from "./live.js";
import { Refusal, newKey, post } from "./routes.js";
import { fromServer, toast } from "./toast.js";

// By route and body. What is sent again after a failure goes under the same key, and so acts once.
const failedKeys = new Map();
const underWay = new Set();
// By form. A refresh brings a record's new version, which is not the one that was edited.
const editedFrom = new WeakMap();

function submit(form) {
  const { api, confirm: question, keep } = form.dataset;
  const body = bodyOf(form);
  const typed = new Map(fieldsOf(form).map((it) => [it, it.value]));
  const isAnEntry = keep === undefined && typed.size > 0;
  const isARepeat = [...underWay].some((it) => it.form === form && nameOf(it) === nameOf({ api, body }));
  if (isARepeat || (question && !confirm(question))) return;
  // At once, so that the next entry can be typed, and even sent, while this one is saved.
  if (isAnEntry) form.reset();
  send({ form, api, body, typed, isAnEntry });
}

async function send(entry) {
  const { form, api, body } = entry;
  const name = nameOf(entry);
  const key = failedKeys.get(name) ?? newKey();
  failedKeys.delete(name);
  setUnderWay(entry, true);
  try {
    const { result, remark, is_trouble: isTrouble } = await (await post(api, body, key)).json();
    const { done, then } = form.dataset;
    if (then) location.assign(then.replace(/{(\w+)}/g, (_, it) => encodeURIComponent(tidy(`${body[it] ?? result[it]}`))));
    else toast([!isTrouble && done, fromServer(remark)], { isTrouble });
    if (!then && (await refresh())) showWhatIsSaved(entry);
    setUnderWay(entry, false);
  } catch (error) {
    setUnderWay(entry, false);
    failedKeys.set(name, key);
    onFailure(entry, error instanceof Refusal ? error : new Refusal());
    refresh();
  }
}

function onFailure(entry, { code, message, words }) {
  const { form, body, typed, isAnEntry } = entry;
  const isAsked = code === "conflict" && form.dataset.anyway && !body.anyway;
  if (isAsked && confirm(`${message} ${form.dataset.anyway}`)) {
    send({ ...entry, body: { ...body, anyway: true } });
  } else if (isAnEntry && fieldsOf(form).some((it) => it.value !== defaultOf(it))) {
    const what = [...typed.values()].filter(Boolean).join(", ");
    toast([`“${what}” was not saved.`, words], { isTrouble: true, remedy: { label: "Try again", act: () => send(entry) } });
  } else {
    if (isAnEntry) for (const [field, value] of typed) field.value = value;
    if (!isAsked) toast([words], { isTrouble: true });
  }
}

// So that it follows the record again, unless more has been typed meanwhile.
function showWhatIsSaved({ form, typed, isAnEntry }) {
  if (isAnEntry) return;
  editedFrom.delete(form);
  if ([...typed].every(([field, value]) => [value, defaultOf(field)].includes(field.value))) form.reset();
  else beginEditing(form);
}

function beginEditing(form) {
  if (form?.dataset.keep === undefined || editedFrom.has(form)) return;
  editedFrom.set(form, new Map([...form.querySelectorAll("[type=hidden]")].map((it) => [it.name, it.value])));
}

function bodyOf(form) {
  const body = {};
  for (const [name] of new FormData(form)) {
    const field = form.elements.namedItem(name);
    const { value: shown, type, dataset } = field;
    const value = editedFrom.get(form)?.get(name) ?? shown;
    const isAChange = "changes" in form.dataset && type !== "hidden";
    if (isAChange ? value === defaultOf(field) : value === "") continue;
    body[name] = dataset && "list" in dataset ? value.split(",").map(tidy).filter(Boolean) : value || null;
  }
  return body;
}

function defaultOf(field) {
  return field.defaultValue ?? field.querySelector?.("[selected]")?.value;
}

function fieldsOf(form) {
  return [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=checkbox], [type=radio])")];
}

function nameOf({ api, body }) {
  return api + JSON.stringify(body);
}

function setUnderWay(entry, isUnderWay) {
  underWay[isUnderWay ? "add" : "delete"](entry);
  entry.form.ariaBusy = [...underWay].some((it) => it.form === entry.form) ? "true" : null;
}

function tidy(text) {
  return text.trim().replace(/\s+/g, " ");
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  submit(event.target);
});
document.addEventListener("input", ({ target }) => beginEditing(target.form));
document.addEventListener("reset", ({ target }) => editedFrom.delete(target));
// What the first click of a double click removes, the second must not find another in place of.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("main button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
