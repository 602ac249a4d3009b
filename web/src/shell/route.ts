// The address after # holds the view and all its choices, so it works under any proxy's prefix.
import { useMemo, useSyncExternalStore } from "react";
import { withQuery, type Params } from "../data/api";

function subscribe(changed: () => void) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

function decode(part: string) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function parse(hash: string) {
  const [path = "", ...query] = hash.slice(1).split("?");
  const params: Params = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { parts: path.split("/").filter(Boolean).map(decode), params };
}

export function useRoute() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parse(hash), [hash]);
}

/** It keeps the chosen namespace. */
export function link(parts: string[], params: Params = {}) {
  const { ns } = parse(location.hash).params;
  return withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, { ns, ...params });
}

/** Changes choices within the view, and adds no step to the history. */
export function choose(choices: Params) {
  const { parts, params } = parse(location.hash);
  history.replaceState(null, "", link(parts, { ...params, ...choices }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
