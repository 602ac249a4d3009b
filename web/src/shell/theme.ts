import { useSyncExternalStore } from "react";

const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();

function current() {
  return localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
}

export function applyTheme() {
  document.documentElement.dataset.theme = current();
  for (const changed of listeners) changed();
}
system.addEventListener("change", applyTheme);

/** Going back to the system's theme follows the system again. */
export function toggleTheme() {
  const dark = current() !== "dark";
  if (dark === system.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", dark ? "dark" : "light");
  applyTheme();
}

function subscribe(changed: () => void) {
  listeners.add(changed);
  return () => listeners.delete(changed);
}

export function useTheme() {
  return useSyncExternalStore(subscribe, current);
}
