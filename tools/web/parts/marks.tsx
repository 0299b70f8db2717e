// Small figures that stand in a line of text or in a table's cell.
import type { Summary } from "../api/shapes";
import { Link, withParameters } from "./address";
import { words } from "./format";

const TONES: Record<string, string> = {
  RUNNING: "active",
  SUCCEEDED: "good",
  FINISHED: "good",
  WAITING: "warning",
  STARTING: "warning",
  SCHEDULED: "warning",
  DRAINING: "warning",
  DECOMMISSIONING: "warning",
  STOPPED: "warning",
  EVICTED: "warning",
  PREEMPTED: "bad",
  UNHEALTHY: "bad",
  FAILED: "bad",
  LOST: "bad",
};

export function State({ state }: { state: string }) {
  return <span class={`state ${TONES[state] ?? ""}`}>{words(state)}</span>;
}

// A master that ends in good order leaves FINISHED, whatever became of its work.
export function ApplicationState({ of }: { of: Summary }) {
  if (of.state === "ACCEPTED") return <State state={of.containers ? "STARTING" : "WAITING"} />;
  const told = of.state === "FINISHED" && of.final_status !== "UNDEFINED";
  return <State state={told ? of.final_status : of.state} />;
}

interface MeterProps {
  whole: number;
  guaranteed: number;
  opportunistic?: number;
  measured?: number;
  // A queue's.
  guarantee?: number;
  maximum?: number;
}

// The figures stand beside it, so it is hidden from screen readers.
export function Meter({ whole, guaranteed, opportunistic = 0, ...marks }: MeterProps) {
  const scale = Math.max(whole, guaranteed + opportunistic, 1);
  const part = (value: number) => `${(100 * Math.min(value, scale)) / scale}%`;
  return (
    <span class="meter" aria-hidden="true">
      <i class="track" style={{ width: part(marks.maximum ?? whole) }} />
      <i class="guaranteed" style={{ width: part(guaranteed) }} />
      <i class="opportunistic" style={{ left: part(guaranteed), width: part(opportunistic) }} />
      {marks.measured !== undefined && (
        <i class="measured" style={{ width: part(marks.measured) }} />
      )}
      {!!marks.guarantee && <i class="guarantee" style={{ left: part(marks.guarantee) }} />}
    </span>
  );
}

export function Legend({ keys }: { keys: string[] }) {
  return (
    <span class="legend">
      {keys.map((key) => (
        <span key={key} class={`key ${key}`}>
          {key === "track" ? "Maximum" : words(key)}
        </span>
      ))}
    </span>
  );
}

export function ApplicationLink({ id }: { id: string }) {
  return <Link to={`/applications/${id}`}>{id}</Link>;
}

export function NodeLink({ node }: { node: string }) {
  return <Link to={withParameters("/nodes", { node })}>{node}</Link>;
}

const MENTION = /\b(application_\d+_\d+|container_e\d+_\d+_\d+_\d+_\d+)\b/;

// A sentence of the manager's, with a link wherever it names an application or a container.
export function Linked({ text, brief }: { text: string; brief?: boolean }) {
  const link = (name: string) => {
    if (name.startsWith("application")) return <ApplicationLink id={name} />;
    const application = ["application", ...name.split("_").slice(2, 4)].join("_");
    return (
      <Link to={withParameters(`/applications/${application}`, { search: name })}>
        {brief ? name.split("_").slice(3).join("_") : name}
      </Link>
    );
  };
  return <>{text.split(MENTION).map((part, index) => (index % 2 === 0 ? part : link(part)))}</>;
}
