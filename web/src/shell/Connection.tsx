import { useCluster, useSource, useStatus } from "../data/cluster";
import { sentence } from "../ui/format";
import { Notice } from "../ui/states";

function useOutage() {
  const { lost } = useCluster();
  const workloads = useSource("workloads");
  return lost ?? (workloads.standing === "failing" ? workloads.message : undefined);
}

export function Connection() {
  const outage = useOutage();
  const { standing } = useSource("workloads");
  const [tone, text] =
    outage !== undefined
      ? ["bad", "Disconnected"]
      : standing === "loading"
        ? ["plain", "Loading"]
        : standing === "forbidden"
          ? ["warn", "No access"]
          : ["good", "Live"];
  return (
    <span role="status" className={`connection ${tone}`}>
      {text}
    </span>
  );
}

/** What keeps the whole page from being current. */
export function Troubles() {
  const outage = useOutage();
  const status = useStatus();
  if (outage !== undefined) {
    return (
      <Notice tone="bad" title="What you see is no longer current.">
        {sentence(outage)} Trying again…
      </Notice>
    );
  }
  const failing = Object.entries(status?.sources ?? {}).filter(
    ([, source]) => source.standing === "failing",
  );
  return (
    <>
      {failing[0] && (
        <Notice tone="warn" title={`Not current: ${failing.map(([kind]) => kind).join(", ")}.`}>
          {sentence(failing[0][1].message)}
        </Notice>
      )}
      {status?.prometheusFailure && (
        <Notice tone="warn" title="GPU metrics are missing.">
          {sentence(status.prometheusFailure)}
        </Notice>
      )}
    </>
  );
}
