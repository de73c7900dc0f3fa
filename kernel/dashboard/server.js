// The app's server: being let in, running tools, and hearing of changes.
"use strict";

const isLive = location.protocol !== "file:";
const TOKEN = "tropo-token", SILENCE_MS = 25_000, RETRY_MS = 1_000;

class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error.message);
    Object.assign(this, { status, answer, fix: answer.error.fix });
  }
}

const authorisation = () => ({ Authorization: `Bearer ${localStorage.getItem(TOKEN)}` });

async function post(address, values) {
  let response, answer;
  try {
    const headers = { ...authorisation(), "Content-Type": "application/json" };
    response = await fetch(address, { method: "POST", headers, body: JSON.stringify(values) });
    answer = await response.json();
  } catch {
    const fix = "An act lands whole or not at all. The page will show which once the app answers again.";
    throw new Refusal(0, { error: { message: "The app does not answer.", fix } });
  }
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

const tool = (name, values = {}) => post(`api/tools/${name}`, values);

// The code leaves the address at once. A used one does no harm to a browser that is already in.
async function tradeCode() {
  const code = location.hash.match(/^#code=(.*)/)?.[1];
  if (code === undefined) return;
  history.replaceState(null, "", "#/");
  try {
    localStorage.setItem(TOKEN, (await post("api/session", { code })).token);
  } catch (refusal) {
    complain(refusal);
  }
}

// Calls `onChange` after each change and each reconnection, and never returns.
async function listen(onChange) {
  const offline = document.querySelector("#offline");
  for (;;) {
    // A browser allows six connections to one server, so a tab that nobody sees gives up its own.
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const status = await hearChanges(onChange, () => (offline.hidden = true));
    if (status === 401) onChange();
    offline.hidden = status === 401 || document.hidden;
    await new Promise((wake) => setTimeout(wake, status === 401 ? 5 * RETRY_MS : RETRY_MS));
  }
}

// Until the stream ends. EventSource cannot send the token as a header.
async function hearChanges(onChange, onConnected) {
  const stop = new AbortController();
  let silence = setTimeout(() => stop.abort(), SILENCE_MS);
  document.addEventListener("visibilitychange", () => stop.abort(), { signal: stop.signal });
  try {
    const response = await fetch("api/changes", { headers: authorisation(), signal: stop.signal });
    if (!response.ok) return response.status;
    onConnected();
    onChange();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unread = "", part; !(part = await reader.read()).done;) {
      clearTimeout(silence);
      silence = setTimeout(() => stop.abort(), SILENCE_MS);
      const messages = (unread + part.value).split("\n\n");
      unread = messages.pop();
      if (messages.some((message) => message.startsWith("data: "))) onChange();
    }
  } catch {
    // The caller tries again.
  } finally {
    clearTimeout(silence);
    stop.abort();
  }
  return 0;
}
