// Calls to the dashboard's server, and the credential that they carry.

export type Params = Record<string, string | undefined>;

export class Refusal extends Error {
  /** `status` is 0 if no answer came. */
  constructor(
    readonly status: number,
    message: string,
    readonly needs?: "key" | "token",
  ) {
    super(message);
  }
}

/** Tells of each refused credential, with the Refusal as its detail. */
export const credentials = new EventTarget();

/**
 * Moves the key of a local dashboard out of the address. A cookie would go to every port of this
 * machine, and so to other users' programs; storage belongs to this port alone.
 */
export function adoptKey() {
  const key = /^#key=(\w+)$/.exec(location.hash)?.[1];
  if (key === undefined) return false;
  localStorage.setItem("key", key);
  history.replaceState(null, "", "#/");
  return true;
}

/** A token outlives the server, and so is kept only as long as the tab. */
export function keepToken(token: string | null) {
  if (token === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", token);
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

export function withQuery(path: string, params: Params) {
  const given = Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function call<T>(
  route: string,
  options: { body?: unknown; signal?: AbortSignal } = {},
): Promise<T> {
  const credential = sessionStorage.getItem("token") ?? localStorage.getItem("key");
  const reads = options.body === undefined;
  const patience = AbortSignal.timeout(reads ? 45_000 : 130_000);
  let response: Response;
  let answer: unknown;
  try {
    response = await fetch(`api/${route}`, {
      method: reads ? "GET" : "POST",
      body: reads ? undefined : JSON.stringify(options.body),
      signal: options.signal ? AbortSignal.any([options.signal, patience]) : patience,
      headers: {
        "X-Muster-Dashboard": "1",
        ...(credential && { Authorization: `Bearer ${credential}` }),
      },
    });
    answer = await response.json().catch(() => undefined);
  } catch {
    throw new Refusal(0, "The dashboard's server does not answer");
  }
  if (response.ok && answer !== undefined) return answer as T;
  const { message, needs } = (answer ?? {}) as Partial<Refusal>;
  const refusal = new Refusal(
    response.status,
    message ?? `The answer (${response.status}) is not the dashboard's. Reload the page`,
    needs,
  );
  // A local dashboard may have left its key at this address, and it would hide a proxy's token.
  if (needs === "token") localStorage.removeItem("key");
  if (needs) credentials.dispatchEvent(new CustomEvent("refused", { detail: refusal }));
  throw refusal;
}

/**
 * Runs `step` again and again until the signal aborts, and rests while the tab is hidden. Each step
 * returns how many milliseconds to wait.
 */
export async function repeat(step: () => Promise<number>, signal: AbortSignal) {
  while (!signal.aborted) {
    const pause = await step();
    await new Promise((wake) => setTimeout(wake, pause));
    if (!document.hidden) continue;
    await new Promise((wake) =>
      document.addEventListener("visibilitychange", wake, { once: true }),
    );
  }
}
