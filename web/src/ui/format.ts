import type { Devices } from "../data/rows";

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** What is not known is a dash, and never 0. */
export function count(value: number | null | undefined) {
  if (value === null || value === undefined) return "–";
  return (Math.abs(value) < 1 ? small : numbers).format(value);
}

export function plural(value: number, noun: string) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function amount(value: number, resource: string) {
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) || value < 1024)
    return count(value);
  const power = Math.min(5, Math.floor(Math.log2(value) / 10));
  return `${count(value / 1024 ** power)} ${"KMGTP"[power - 1]}i`;
}

/** "8 GPUs, 2 mig-1g.5gb" */
export function describe(devices: Devices | undefined) {
  const entries = Object.entries(devices ?? {});
  const vendors = entries.filter(([resource]) => resource.endsWith("/gpu")).length;
  const parts = entries.map(([resource, value]) => {
    if (!resource.endsWith("/gpu")) return `${count(value)} ${resource.split("/").at(-1)}`;
    return vendors > 1 ? `${count(value)} ${resource}` : plural(value, "GPU");
  });
  return parts.join(", ") || "No GPUs";
}

export function span(seconds: number) {
  const whole = Math.max(0, Math.floor(seconds));
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 2) return `${whole}s`;
  if (hours < 2) return `${minutes}m`;
  if (hours < 10) return `${hours}h ${minutes % 60}m`;
  return hours < 48 ? `${hours}h` : `${Math.floor(hours / 24)}d`;
}

/** Go's "1h0m0s" as "1h". */
export function goDuration(text: string) {
  return text.replace(/(?<=m)0s$/, "").replace(/(?<=h)0m$/, "");
}

export function secondsOf(time: string) {
  return Date.parse(time) / 1000;
}

export function moment(seconds: number) {
  return Number.isFinite(seconds) ? moments.format(seconds * 1000) : "–";
}

/** Leaves alone a first word that may be a name. */
export function capital(text: string) {
  return text.replace(/^(?!muster)[a-z](?=[a-z]*( |$))/, (first) => first.toUpperCase());
}

export function sentence(text: string) {
  return capital(text) + (/(^|[.!?])$/.test(text) ? "" : ".");
}
