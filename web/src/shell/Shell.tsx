import { useEffect, useMemo, useRef, type ComponentType } from "react";
import { hasToken, keepToken } from "../data/api";
import {
  ClusterContext,
  useCluster,
  useFeed,
  useRows,
  useSource,
  type Session,
} from "../data/cluster";
import { wasteStates } from "../data/rows";
import { count } from "../ui/format";
import { Icon, type IconName } from "../ui/Icon";
import { Empty, Guard, Loading, Unreadable } from "../ui/states";
import { Audit } from "../views/Audit";
import { Nodes } from "../views/Nodes";
import { Overview } from "../views/Overview";
import { QueuePage } from "../views/QueuePage";
import { Queues } from "../views/Queues";
import { Usage } from "../views/Usage";
import { WorkloadPage } from "../views/WorkloadPage";
import { Workloads } from "../views/Workloads";
import { Connection, Troubles } from "./Connection";
import { Shortcuts } from "./Shortcuts";
import { choose, link, useRoute } from "./route";
import { toggleTheme, useTheme } from "./theme";

interface View {
  path: IconName;
  title: string;
  List: ComponentType;
  Page?: ComponentType<{ namespace: string; name: string }>;
}

const views: View[] = [
  { path: "overview", title: "Overview", List: Overview },
  { path: "queues", title: "Queues", List: Queues, Page: QueuePage },
  { path: "workloads", title: "Workloads", List: Workloads, Page: WorkloadPage },
  { path: "nodes", title: "Nodes", List: Nodes },
  { path: "audit", title: "Audit", List: Audit },
  { path: "usage", title: "Usage", List: Usage },
];
const paths = views.map((view) => view.path);

/** In the address, for all namespaces where the page would otherwise begin with one. */
const everywhere = "*";

export function Brand() {
  return (
    <div className="brand">
      <img src="icon.svg" alt="" width={22} height={22} />
      <span>muster</span>
    </div>
  );
}

export function Shell({ session }: { session: Session }) {
  const { parts, params } = useRoute();
  const scope = params.ns === everywhere ? "" : (params.ns ?? session.scope);
  const feed = useFeed(scope);
  const cluster = useMemo(() => ({ ...feed, session, scope }), [feed, session, scope]);

  const [path = "overview", ...names] = parts;
  const view = views.find((each) => each.path === path);
  const place = parts.join("/");
  const title = [names.at(-1), view?.title, "muster"].filter(Boolean).join(" · ");
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = title;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [place, title]);

  return (
    <ClusterContext value={cluster}>
      <div className="shell">
        <Sidebar current={view} />
        <div className="page">
          <header className="top">
            {names.length && view ? (
              <p className="crumbs">
                <a href={link([view.path])}>{view.title}</a>
                <span>{names.join(" / ")}</span>
              </p>
            ) : (
              <h1>{view?.title ?? "Not found"}</h1>
            )}
            <ScopePicker />
            <Connection />
          </header>
          <main ref={main} tabIndex={-1}>
            <Troubles />
            <Guard key={place}>
              <Content view={view} names={names} />
            </Guard>
          </main>
        </div>
      </div>
      <Shortcuts paths={paths} />
    </ClusterContext>
  );
}

function Content({ view, names }: { view?: View; names: string[] }) {
  const { session, scope, lost } = useCluster();
  const chosen = useRoute().params.ns;
  const source = useSource("workloads");
  const anyRows = useRows("workloads").length > 0;
  const forbidden = source.standing === "forbidden";
  // Who may not see everything begins in the namespace of their kubeconfig.
  const fallback = forbidden && !chosen && !scope ? session.ownNamespace : "";
  useEffect(() => {
    if (fallback) choose({ ns: fallback });
  }, [fallback]);

  if (!view) return <Empty title="There is no such page" />;
  if (forbidden) {
    return (
      <Unreadable source={source} what={`Workloads in ${scope || "all namespaces"}`}>
        Enter a namespace of yours at the top of the page.
      </Unreadable>
    );
  }
  if (source.standing === "absent") {
    return (
      <Empty title="Neither muster nor Kueue is installed">
        This page fills in once <code>muster install</code> has run.
      </Empty>
    );
  }
  if (source.standing === "loading" || (source.standing === "failing" && !anyRows)) {
    const cut = lost !== undefined || source.standing === "failing";
    return cut ? <Empty title="Nothing to show yet" /> : <Loading what="Reading the cluster" />;
  }
  const name = names.at(-1);
  if (!view.Page || name === undefined) return <view.List />;
  return <view.Page namespace={names.at(-2) ?? ""} name={name} />;
}

function Sidebar({ current }: { current?: View }) {
  const { session } = useCluster();
  const workloads = useRows("workloads");
  const findings = useMemo(
    () => workloads.filter((workload) => wasteStates.includes(workload.state)).length,
    [workloads],
  );
  const dark = useTheme() === "dark";
  const signOut = () => {
    keepToken(null);
    location.reload();
  };
  return (
    <aside className="sidebar">
      <Brand />
      <nav aria-label="Views">
        {views.map((view) => (
          <a key={view.path} href={link([view.path])} aria-current={view === current && "page"}>
            <Icon name={view.path} />
            <span>{view.title}</span>
            {view.path === "audit" && findings > 0 && <b title="Findings">{count(findings)}</b>}
          </a>
        ))}
      </nav>
      <footer>
        <button onClick={toggleTheme}>
          <Icon name={dark ? "sun" : "moon"} />
          <span>{dark ? "Light theme" : "Dark theme"}</span>
        </button>
        <button popoverTarget="shortcuts">
          <Icon name="keys" />
          <span>Shortcuts</span>
        </button>
        {hasToken() && (
          <button onClick={signOut}>
            <Icon name="leave" />
            <span>Sign out</span>
          </button>
        )}
        <p>
          <span title={session.user}>{session.user.replace("system:serviceaccount:", "")}</span>
          <span title={session.context}>{session.context}</span>
        </p>
      </footer>
    </aside>
  );
}

function ScopePicker() {
  const { scope } = useCluster();
  const queues = useRows("localQueues");
  const known = useMemo(
    () => [...new Set(queues.map((queue) => queue.namespace))].sort(),
    [queues],
  );
  const take = (input: HTMLInputElement) => {
    const ns = input.value.trim();
    if (ns !== scope && input.reportValidity()) choose({ ns: ns || everywhere });
  };
  return (
    <label className="scope">
      Namespace
      <input
        key={scope}
        type="search"
        list="namespaces"
        placeholder="All"
        pattern="\s*[a-z0-9]([\-a-z0-9]{0,61}[a-z0-9])?\s*"
        title="Lower-case letters, digits and dashes"
        spellCheck={false}
        defaultValue={scope}
        onKeyDown={(event) => event.key === "Enter" && take(event.currentTarget)}
        onBlur={(event) => event.target.checkValidity() && take(event.target)}
        // Picking from the list, or clearing the field, needs no Enter.
        onChange={(event) => {
          const { inputType } = event.nativeEvent as InputEvent;
          if (!inputType || inputType === "insertReplacementText") take(event.target);
        }}
      />
      <datalist id="namespaces">
        {known.map((ns) => (
          <option key={ns} value={ns} />
        ))}
      </datalist>
    </label>
  );
}
