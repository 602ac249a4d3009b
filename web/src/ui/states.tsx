// What stands in for content that is absent, late, forbidden or broken.
import { Component, type ReactNode } from "react";
import type { Fetched } from "../data/cluster";
import type { Source } from "../data/rows";
import { sentence } from "./format";
import { Icon } from "./Icon";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading({ what = "Loading" }: { what?: string }) {
  return (
    <div className="empty loading" aria-busy>
      <p>{what}…</p>
    </div>
  );
}

export function Notice(props: { tone: Tone; title?: string; children?: ReactNode }) {
  return (
    <p className={`notice ${props.tone}`} role={props.tone === "bad" ? "alert" : "note"}>
      {props.title && <strong>{props.title}</strong>} {props.children}
    </p>
  );
}

function Forbidden(props: { what: string; message: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon name="lock" />
      <strong>You may not see {props.what}</strong>
      {props.children && <p>{props.children}</p>}
      <p className="small">{props.message}</p>
    </div>
  );
}

/** For a source that has nothing to show, and is not live. */
export function Unreadable(props: { source: Source; what: string; children?: ReactNode }) {
  const { source, what, children } = props;
  if (source.standing === "loading") return <Loading what={`Reading ${what}`} />;
  if (source.standing === "forbidden")
    return <Forbidden {...{ what, children }} message={source.message} />;
  return <Empty title={`Cannot read ${what}`}>{sentence(source.message)}</Empty>;
}

export function Awaited<T>(props: {
  fetched: Fetched<T>;
  what: string;
  children: (data: T) => ReactNode;
}) {
  const { data, refusal } = props.fetched;
  if (data !== undefined) {
    return (
      <>
        {refusal && refusal.status !== 0 && (
          <Notice tone="warn" title="Not current.">
            {sentence(refusal.message)}
          </Notice>
        )}
        {props.children(data)}
      </>
    );
  }
  const standing = !refusal ? "loading" : refusal.status === 403 ? "forbidden" : "failing";
  return <Unreadable what={props.what} source={{ standing, message: refusal?.message ?? "" }} />;
}

/** Keeps one object that the page cannot show from taking the rest with it. */
export class Guard extends Component<{ children: ReactNode }, { fault?: Error }> {
  state: { fault?: Error } = {};

  static getDerivedStateFromError(fault: Error) {
    return { fault };
  }

  render() {
    const { fault } = this.state;
    return fault ? (
      <Empty title="This view has failed">{fault.message}</Empty>
    ) : (
      this.props.children
    );
  }
}
