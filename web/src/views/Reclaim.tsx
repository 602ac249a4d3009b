// Shows `muster reclaim`'s plan, and carries out the steps that the viewer confirms.
import { useEffect, useRef, useState } from "react";
import { call, withQuery, type Refusal } from "../data/api";
import { useCluster } from "../data/cluster";
import { idOf, sumDevices, titleOf, type Devices, type Named, type State } from "../data/rows";
import { choose } from "../shell/route";
import { describe, plural, sentence } from "../ui/format";
import { Badge, StateBadge } from "../ui/parts";
import { Awaited, Empty, Notice } from "../ui/states";

/** The target that stands for every Workload, in place of NAMESPACE/NAME. */
export const everything = "all";

interface Step extends Named {
  uid: string;
  owner: string;
  state: State | null;
  evidence: string;
  action: "None" | "Deactivate" | "Delete";
  deletePods: string[];
  frees: Devices;
  remark: string;
  result: "Done" | "Skipped" | "Failed" | null;
  message: string;
}

interface Plan {
  steps: Step[];
  /** Once it is carried out, what has in fact been freed. */
  frees: Devices;
  warnings?: string[];
}

type Outcome = Pick<Step, "message"> & { result: Step["result"] | "Unknown" };

const stepsPerRequest = 50;

function acts(step: Step) {
  return step.action !== "None" || step.deletePods.length > 0;
}

function intent(step: Step) {
  const parts = [
    step.action !== "None" && `${step.action} the Workload`,
    step.deletePods.length > 0 && `delete ${step.deletePods.join(", ")}`,
    step.remark
      .replace("without --idle", "unless you also stop idle Workloads")
      .replace("without --force", "unless you also delete stuck pods"),
  ];
  return sentence(parts.filter(Boolean).join("; "));
}

export function Reclaim({ target, idleAtFirst }: { target: string; idleAtFirst: boolean }) {
  const { session, scope } = useCluster();
  const dialog = useRef<HTMLDialogElement>(null);
  const [switches, setSwitches] = useState({ idle: idleAtFirst, force: false });
  const [plan, setPlan] = useState<{ data?: Plan; refusal?: Refusal }>({});
  const [spared, setSpared] = useState<ReadonlySet<string>>(new Set());
  const [outcomes, setOutcomes] = useState<ReadonlyMap<string, Outcome>>(new Map());
  const [freed, setFreed] = useState<Devices>({});
  const [phase, setPhase] = useState<"planning" | "working" | "done">("planning");
  const within = target === everything ? scope : (target.split("/")[0] ?? "");

  useEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    const stop = new AbortController();
    call<Plan>(withQuery("plan", { scope: within }), { body: switches, signal: stop.signal }).then(
      (data) => !stop.signal.aborted && setPlan({ data }),
      (refusal: Refusal) => !stop.signal.aborted && setPlan({ refusal }),
    );
    return () => stop.abort();
  }, [within, switches]);

  const steps = plan.data?.steps.filter((step) => target === everything || idOf(step) === target);
  const confirmed = steps?.filter((step) => acts(step) && !spared.has(step.uid)) ?? [];

  const carryOut = async () => {
    setPhase("working");
    for (const [namespace, own] of Map.groupBy(confirmed, (step) => step.namespace)) {
      while (own.length > 0) {
        const batch = own.splice(0, stepsPerRequest);
        const body = {
          ...switches,
          steps: batch.map(({ name, uid, action }) => ({ name, uid, action })),
        };
        const ended = await call<Plan>(withQuery("reclaim", { scope: namespace }), { body }).then(
          (answer) => {
            setFreed((earlier) => sumDevices([earlier, answer.frees]));
            return answer.steps.map((step): [string, Outcome] => [step.uid, step]);
          },
          // Without the server's own answer, it may have acted all the same.
          ({ status, message }: Refusal) =>
            batch.map((step): [string, Outcome] => [
              step.uid,
              { result: status >= 400 && status < 500 ? "Failed" : "Unknown", message },
            ]),
        );
        setOutcomes((earlier) => new Map([...earlier, ...ended]));
      }
    }
    setPhase("done");
  };

  const option = (name: "idle" | "force", label: string) => (
    <label>
      <input
        type="checkbox"
        checked={switches[name]}
        disabled={phase !== "planning"}
        onChange={(event) => {
          setPlan({});
          setSwitches({ ...switches, [name]: event.target.checked });
        }}
      />
      {label}
    </label>
  );
  const devices = phase === "planning" ? sumDevices(confirmed.map((step) => step.frees)) : freed;
  const gain = Object.keys(devices).length ? describe(devices) : "no quota";

  return (
    <dialog
      ref={dialog}
      aria-labelledby="reclaim"
      onCancel={(event) => phase === "working" && event.preventDefault()}
      onClose={() => choose({ reclaim: undefined })}
    >
      <header>
        <h2 id="reclaim">Reclaim GPUs</h2>
        <p className="muted">
          Nothing changes until you confirm. Each Workload is then checked again, and left alone if
          it has recovered.
        </p>
        <div className="options">
          {session.prometheus && option("idle", "Also stop idle Workloads")}
          {option("force", "Also delete pods stuck on dead nodes")}
        </div>
      </header>
      <div className="steps">
        <Awaited fetched={plan} what="the cluster for a plan">
          {({ warnings }) => (
            <>
              {warnings?.map((warning) => (
                <Notice key={warning} tone="warn">
                  {sentence(warning)}
                </Notice>
              ))}
              {steps?.length === 0 && <Empty title="Nothing to reclaim" />}
              {steps?.map((step) => (
                <StepLine
                  key={step.uid}
                  step={step}
                  outcome={outcomes.get(step.uid)}
                  chosen={acts(step) && !spared.has(step.uid)}
                  locked={phase !== "planning"}
                  toggle={() => {
                    const next = new Set(spared);
                    if (!next.delete(step.uid)) next.add(step.uid);
                    setSpared(next);
                  }}
                />
              ))}
            </>
          )}
        </Awaited>
      </div>
      <footer>
        <output>
          {phase === "planning" && confirmed.length > 0 && `This would free ${gain}.`}
          {phase === "working" && `Working… ${outcomes.size} of ${confirmed.length}`}
          {phase === "done" && `This has freed ${gain}.`}
        </output>
        <button disabled={phase === "working"} onClick={() => dialog.current?.close()}>
          {phase === "done" ? "Close" : "Cancel"}
        </button>
        {phase !== "done" && (
          <button
            className="danger"
            disabled={phase === "working" || confirmed.length === 0}
            onClick={() => void carryOut()}
          >
            Reclaim {plural(confirmed.length, "Workload")}
          </button>
        )}
      </footer>
    </dialog>
  );
}

function StepLine(props: {
  step: Step;
  outcome?: Outcome;
  chosen: boolean;
  locked: boolean;
  toggle: () => void;
}) {
  const { step, outcome } = props;
  const tone = outcome?.result === "Done" ? "good" : outcome?.result === "Failed" ? "bad" : "warn";
  return (
    <label className={acts(step) ? "step" : "step spared"}>
      <input
        type="checkbox"
        checked={props.chosen}
        disabled={props.locked || !acts(step)}
        onChange={props.toggle}
      />
      <span>
        <span className="branch">
          <strong>{titleOf(step)}</strong>
          <span className="muted">{step.namespace}</span>
          {step.state && <StateBadge state={step.state} />}
        </span>
        <span className="muted">{sentence(step.evidence)}</span>
        <span>{outcome?.message ? sentence(outcome.message) : intent(step)}</span>
      </span>
      {outcome ? (
        <Badge tone={tone}>{outcome.result}</Badge>
      ) : (
        acts(step) && <strong>{describe(step.frees)}</strong>
      )}
    </label>
  );
}
