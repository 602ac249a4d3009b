// The small parts that views are made of.
import { useSyncExternalStore, type ReactNode } from "react";
import { titleOf, type Named, type State, type Workload } from "../data/rows";
import { choose, link, useRoute } from "../shell/route";
import { capital, moment, span } from "./format";
import type { Tone } from "./states";

export function Card(props: {
  title: string;
  hint?: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span className="hint">{props.hint}</span>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

/** `swatch` names the colour that stands for it in a meter or chart. */
export function Stat(props: {
  label: string;
  value: ReactNode;
  note?: ReactNode;
  swatch?: string;
}) {
  return (
    <div className="stat">
      <dt>
        {props.swatch && <Swatch color={props.swatch} />}
        {props.label}
      </dt>
      <dd className="value">{props.value}</dd>
      {props.note && <dd className="note">{props.note}</dd>}
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <i className="swatch" style={{ background: `var(--${color})` }} />;
}

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

const tones: Partial<Record<State, Tone>> = {
  Stray: "bad",
  EvictedHolding: "bad",
  Idle: "warn",
  Partial: "warn",
  Evicting: "warn",
  Starting: "info",
  Provisioning: "info",
  Waiting: "info",
  Running: "good",
  Remote: "good",
};

export function StateBadge({ state }: { state: State }) {
  return <Badge tone={tones[state] ?? "plain"}>{state}</Badge>;
}

export interface Layer {
  value: number;
  color: string;
}

/** Each layer begins at zero and covers those before it. */
export function Meter(props: { most: number; layers: Layer[]; mark?: number; label: string }) {
  const share = (value: number) => `${Math.min(100, (100 * value) / (props.most || 1))}%`;
  return (
    <span className="meter" role="img" aria-label={props.label} title={props.label}>
      {props.layers.map(({ value, color }) => (
        <i key={color} style={{ width: share(value), background: `var(--${color})` }} />
      ))}
      {props.mark !== undefined && props.mark < props.most && (
        <b style={{ left: share(props.mark) }} />
      )}
    </span>
  );
}

export function Load({ percent }: { percent: number | null | undefined }) {
  if (percent === null || percent === undefined) return <span className="faint">–</span>;
  return (
    <span className="load">
      <Meter most={100} layers={[{ value: percent, color: "busy" }]} label="GPU load" />
      {percent}%
    </span>
  );
}

const watchers = new Set<() => void>();
setInterval(() => watchers.forEach((tick) => tick()), 1000);

function everySecond(tick: () => void) {
  watchers.add(tick);
  return () => watchers.delete(tick);
}

/** How long ago, or with `ahead` how long until. */
export function Age({ time, ahead }: { time: number; ahead?: boolean }) {
  const text = useSyncExternalStore(everySecond, () =>
    span((Math.floor(Date.now() / 1000) - time) * (ahead ? -1 : 1)),
  );
  return <time title={moment(time)}>{text}</time>;
}

export function workloadLink({ namespace, name }: Named) {
  return link(["workloads", namespace, name]);
}

export function WorkloadLink({ workload }: { workload: Pick<Workload, keyof Named | "owner"> }) {
  return (
    <a data-stop href={workloadLink(workload)} title={workload.owner || workload.name}>
      {titleOf(workload)}
    </a>
  );
}

/** One line, with the whole text as its tooltip. */
export function Clipped({ text }: { text: string }) {
  return (
    <span className="muted" title={text}>
      {text}
    </span>
  );
}

/** Up to two lines, with the whole text as its tooltip. */
export function Reason({ text }: { text: string }) {
  return (
    <span className="reason" title={text}>
      {capital(text)}
    </span>
  );
}

/** What to type for an act that the page leaves to the command line. */
export function Command({ label, words }: { label: string; words: string }) {
  return (
    <span className="command">
      {label} <code>muster {words}</code>
    </span>
  );
}

type Options = readonly (readonly [value: string, label: string])[];

/** The option that the address names, or else the first. */
export function useChoice(param: string, options: Options) {
  const given = useRoute().params[param];
  return (options.find(([value]) => value === given) ?? options[0])?.[0] ?? "";
}

export function optionsOf(values: Iterable<string>): Options {
  return [...new Set(values)].map((value) => [value, value]);
}

export function Tabs(props: { label: string; param: string; options: Options }) {
  const chosen = useChoice(props.param, props.options);
  return (
    <div className="tabs" role="group" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <button
          key={value}
          aria-pressed={value === chosen}
          onClick={() => choose({ [props.param]: value })}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function Select(props: { label: string; param: string; options: Options }) {
  return (
    <select
      aria-label={props.label}
      value={useChoice(props.param, props.options)}
      onChange={(event) => choose({ [props.param]: event.target.value })}
    >
      {props.options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Search({ label }: { label: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      value={useRoute().params.q ?? ""}
      onChange={(event) => choose({ q: event.target.value })}
    />
  );
}

/** Whether a text in lower case has every word of a search. */
export function matcher(search = "") {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return words.length ? (text: string) => words.every((word) => text.includes(word)) : undefined;
}
