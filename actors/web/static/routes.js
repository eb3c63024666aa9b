// Calling the JSON routes as a page, which is answered in the page's words.

import { fromServer } from "./toast.js";

const csrf = document.querySelector("meta[name=csrf-token]").content;

// It has no code if Hiro never answered.
export class Refusal extends Error {
  constructor({ code, message = "Hiro did not answer. It is safe to try again.", html } = {}) {
    super(message);
    this.code = code;
    this.words = fromServer(html) ?? (code === "unauthorized" ? "You are signed out." : message);
  }
}

export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function get(path) {
  return call(path, { headers: { "Hiro-Page": "1" } });
}

export function post(path, body, key = newKey()) {
  const headers = { "Content-Type": "application/json", "Hiro-Page": "1", "X-CSRF-Token": csrf, "Idempotency-Key": key };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function upload(path, file) {
  const headers = { "Content-Type": "application/octet-stream", "Hiro-Page": "1", "X-CSRF-Token": csrf };
  return call(path, { method: "POST", headers, body: file });
}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (response?.ok) return response;
  throw new Refusal((await response?.json().catch(() => null))?.error);
}
