// Calls to the server, which may first want its API key.

import { clear, notify } from "./dom.js";
import { askForKey, currentKey } from "./session.js";

// What the server refused, or its silence, as opposed to a fault in the page.
// If it is `passing`, the same call may succeed later, or may have been carried out already.
export class CallError extends Error {}

const PASSING = [408, 429, 502, 503, 504];
let delayed = 0; // calls that a full queue has turned away

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The reply's headers and whole body. A server that hangs, or stays busy, is given up on after `seconds`.
export async function request(method, path, body, seconds = 120) {
  const headers = { "MMT-ApiKey": currentKey() };
  const json = body && !(body instanceof FormData);
  if (json) headers["Content-Type"] = "application/json";
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * seconds);
  let response, content;
  try {
    const sent = json ? JSON.stringify(body) : body;
    // A confirmation outlives a reload, but browsers allow that for small bodies only.
    const keepalive = method === "PUT" && sent.length < 10_000;
    response = await fetch(path, { method, headers, body: sent, keepalive, signal: patience.signal });
    content = await response.arrayBuffer();
  } catch {
    throw Object.assign(new CallError("The server does not answer."), { passing: true });
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 401) {
    if (headers["MMT-ApiKey"] === currentKey()) await askForKey(); // else one came meanwhile
    return request(method, path, body, seconds);
  }
  const wait = response.status === 429 && Number(response.headers.get("Retry-After"));
  if (wait > 0 && wait < seconds) {
    // Nothing was done, so any call may be sent again.
    if (!delayed++) notify("busy", "The server is busy. The page goes on trying.");
    try {
      await pause(1000 * wait);
      return await request(method, path, body, seconds - wait);
    } finally {
      if (!--delayed) clear("busy");
    }
  }
  if (response.ok) return { headers: response.headers, content };
  const error = parsed(content)?.error ?? { message: `The server answers HTTP ${response.status}.` };
  throw Object.assign(new CallError(error.message), { type: error.type, passing: PASSING.includes(response.status) });
}

export async function call(...what) {
  const reply = parsed((await request(...what)).content);
  if (reply?.data) return reply.data;
  throw Object.assign(new CallError("Something other than the server answers."), { passing: true });
}

export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

// A proxy may answer in the server's place, and not in JSON.
function parsed(content) {
  try {
    return JSON.parse(new TextDecoder().decode(content));
  } catch {
    return null;
  }
}
