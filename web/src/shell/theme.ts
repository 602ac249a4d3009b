import { useSyncExternalStore } from "react";

const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();

// Only applyTheme asks the system: Chromium sends no event for a change that a script has read.
function current() {
  return document.documentElement.dataset.theme;
}

export function applyTheme() {
  document.documentElement.dataset.theme =
    localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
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
