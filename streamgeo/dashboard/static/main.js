// Asks the server for a frame every second, and after every move of the map.

import { draw, onMove, pin, viewport } from "./map.js";
import * as panels from "./panels.js";

const FRAME_MS = 1000;
const PATIENCE_MS = 15000;

async function ask(path, options = {}) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  const frame = await ask(`api/frame?${new URLSearchParams(viewport())}`).catch(() => null);
  panels.showState(frame?.state ?? "no_server");
  if (!frame) return;
  panels.showFigures(frame, draw(frame));
  panels.showPlaces(frame.places);
  panels.showLatest(frame.latest);
}

document.getElementById("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = JSON.stringify({ text: document.getElementById("typed").value });
  const headers = { "Content-Type": "application/json" };
  try {
    const record = await ask("api/locate", { method: "POST", headers, body });
    panels.showVerdict(record);
    pin(record);
  } catch (error) {
    panels.showFailure(`No answer: ${error.message}`);
  }
});

// One request at a time, so that a slow server is asked less often and frames keep their order.
let wake = () => {};
onMove(() => wake());
for (;;) {
  const due = new Promise((resolve) => setTimeout((wake = resolve), FRAME_MS));
  if (!document.hidden) await refresh().catch(reportError);
  await due;
}
