import { useEffect, useState } from "preact/hooks";
import type { Refusal } from "../api/shapes";

export const API = "/api/v1";
const USUAL_PAUSE_MS = 2000;
const ANSWER_WITHIN_MS = 15_000;
// An open page keeps the manager busy for at most one part in this many.
const REST_FACTOR = 5;
const LONGEST_PAUSE_MS = 15_000;

export class Failure extends Error {
  // `status` is 0 if no answer came.
  constructor(
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }

  static of(thrown: unknown): Failure {
    return thrown instanceof Failure ? thrown : new Failure("The manager does not answer.");
  }

  // The whole manager's trouble, which the top of the page reports.
  get isOutage(): boolean {
    return this.status === 0 || this.status === 503;
  }
}

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

export async function call(path: string, method = "GET"): Promise<Response> {
  const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
  const response = await fetch(API + path, { method, signal, redirect: "manual" });
  // Only a standby redirects. The page must go with it, as it may not read from another origin.
  if (response.type === "opaqueredirect") location.reload();
  if (response.ok) return response;
  throw new Failure(sentence(((await response.json()) as Refusal).error), response.status);
}

// Runs `step` now, and again after each pause while the page is visible. Returns how to stop.
export function poll(step: (stopped: () => boolean) => Promise<void>, pauseMs: number) {
  let stopped = false;
  let timer = 0;
  const run = async () => {
    if (stopped) return;
    const began = performance.now();
    await step(() => stopped);
    const restMs = Math.min(REST_FACTOR * (performance.now() - began), LONGEST_PAUSE_MS);
    timer = setTimeout(runWhenVisible, Math.max(pauseMs, restMs));
  };
  const runWhenVisible = () => {
    if (!document.hidden) void run();
    else document.addEventListener("visibilitychange", runWhenVisible, { once: true });
  };
  void run();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

export interface Live<Data> {
  data?: Data;
  failure?: Failure;
  refresh: () => void;
}

// The last answer stays until the next comes, even if the path has changed, so nothing flickers.
export function useLive<Data>(path: string, pauseMs = USUAL_PAUSE_MS): Live<Data> {
  const [seen, setSeen] = useState<{ data?: Data; failure?: Failure }>({});
  const [round, setRound] = useState(0);
  const step = async (stopped: () => boolean) => {
    try {
      const data = (await (await call(path)).json()) as Data;
      if (!stopped()) setSeen({ data });
    } catch (thrown) {
      const failure = Failure.of(thrown);
      if (!stopped()) setSeen((last) => (failure.isOutage ? { ...last, failure } : { failure }));
    }
  };
  useEffect(() => poll(step, pauseMs), [path, pauseMs, round]);
  return { ...seen, refresh: () => setRound((last) => last + 1) };
}
