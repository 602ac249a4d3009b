// The page's copy of the server's tables, kept current by asking only for changes.
import { createContext, use, useEffect, useMemo, useState } from "react";
import { call, repeat, withQuery, type Params, type Refusal } from "./api";
import type { Rows, Source, Status } from "./rows";

export interface Session {
  user: string;
  shared: boolean;
  context: string;
  scope: string;
  ownNamespace: string;
  prometheus: boolean;
  grace: string;
  idleWindow: string;
}

/** A table or a row that has not changed keeps its identity, so what shows it need not render. */
type Tables = { readonly [Name in keyof Rows]?: ReadonlyMap<string, Rows[Name]> };

interface Changes {
  cursor: string;
  whole: boolean;
  tables: Record<string, Record<string, unknown>>;
}

export interface Feed {
  tables: Tables;
  /** Why the last request failed. */
  lost?: string;
}

function applyChanges(tables: Tables, changes: Changes): Tables {
  const next: Record<string, ReadonlyMap<string, unknown>> = changes.whole ? {} : { ...tables };
  for (const [name, rows] of Object.entries(changes.tables)) {
    const table = new Map(next[name]);
    for (const [id, row] of Object.entries(rows)) {
      if (row === null) table.delete(id);
      else table.set(id, row);
    }
    next[name] = table;
  }
  return next;
}

const noFeed: Feed = { tables: {} };

export function useFeed(scope: string): Feed {
  const [latest, setLatest] = useState<{ scope: string; feed: Feed }>();
  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let cursor = "";
    let feed = noFeed;
    void repeat(async () => {
      const before = feed;
      try {
        const changes = await call<Changes>(withQuery("changes", { scope, cursor }), { signal });
        cursor = changes.cursor;
        if (feed.lost || changes.whole || Object.keys(changes.tables).length)
          feed = { tables: applyChanges(feed.tables, changes) };
      } catch (refusal) {
        feed = { tables: feed.tables, lost: (refusal as Refusal).message };
      }
      if (feed !== before && !signal.aborted) setLatest({ scope, feed });
      const sources = Object.values(feed.tables.status?.get("")?.sources ?? {});
      return !feed.lost && sources.some((each) => each.standing === "loading") ? 250 : 1000;
    }, signal);
    return () => stop.abort();
  }, [scope]);
  return latest?.scope === scope ? latest.feed : noFeed;
}

export const ClusterContext = createContext<
  (Feed & { session: Session; /** Empty for all namespaces. */ scope: string }) | null
>(null);

export function useCluster() {
  const cluster = use(ClusterContext);
  if (!cluster) throw new Error("there is no ClusterContext");
  return cluster;
}

const noRows = new Map<string, never>();

export function useTable<Name extends keyof Rows>(name: Name): ReadonlyMap<string, Rows[Name]> {
  return useCluster().tables[name] ?? noRows;
}

export function useRows<Name extends keyof Rows>(name: Name) {
  const table = useTable(name);
  return useMemo(() => [...table.values()], [table]);
}

export function useStatus(): Status | undefined {
  return useTable("status").get("");
}

export function useSource(plural: string): Source {
  const status = useStatus();
  return status?.sources[plural] ?? { standing: status ? "absent" : "loading", message: "" };
}

export interface Fetched<T> {
  /** The last answer, which a failure to refresh it does not remove. */
  data?: T;
  refusal?: Refusal;
}

/** Gets a route now and every so many seconds. A null route gets nothing. */
export function useFetch<T>(route: string | null, params: Params, seconds: number): Fetched<T> {
  const { scope } = useCluster();
  const url = route && withQuery(route, { scope, ...params });
  const [latest, setLatest] = useState<Fetched<T> & { url: string }>();
  useEffect(() => {
    if (!url) return;
    const stop = new AbortController();
    const { signal } = stop;
    let data: T | undefined;
    void repeat(async () => {
      let refusal: Refusal | undefined;
      try {
        data = await call<T>(url, { signal });
      } catch (thrown) {
        refusal = thrown as Refusal;
        if (refusal.status === 403 || refusal.status === 404) data = undefined;
      }
      if (!signal.aborted) setLatest({ url, data, refusal });
      return 1000 * (refusal ? Math.min(seconds, 5) : seconds);
    }, signal);
    return () => stop.abort();
  }, [url, seconds]);
  return latest?.url === url ? latest : {};
}
