import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Events, History, Queues, Sample } from "../api/shapes";
import { Link, withParameters } from "../parts/address";
import { useCluster, useResource } from "../parts/cluster";
import { ResourceChoice, Segments, useOption } from "../parts/controls";
import { amount, amountOf, count, duration, isMeasured, MEMORY } from "../parts/format";
import { percent, resourceName, resources } from "../parts/format";
import { useLive } from "../parts/live";
import { Meter } from "../parts/marks";
import { Heading, Loaded, Panel } from "../parts/panel";
import { Plot, type Series } from "../parts/plot";
import { EventTable } from "./events";
import { BusiestQueues } from "./queues";

const SPANS = [
  ["21600", "6 h"],
  ["3600", "1 h"],
  ["900", "15 min"],
] as const;
const HISTORY_PAUSE_MS = 5000;
const FINEST_SPAN_S = 1800;
const ROWS = 5;

function Tile(props: {
  title: string;
  to: string;
  figure: string;
  of: string;
  children: ComponentChildren;
}) {
  return (
    <Link class="tile" to={props.to}>
      <h2>{props.title}</h2>
      <p>
        <strong>{props.figure}</strong> {props.of}
      </p>
      {props.children}
    </Link>
  );
}

function ResourceTile({ type }: { type: string }) {
  const cluster = useCluster();
  const [whole, guaranteed] = [
    amountOf(cluster.capacity, type),
    amountOf(cluster.guaranteed, type),
  ];
  return (
    <Tile
      title={resourceName(type)}
      to={withParameters("/queues", { resource: type === MEMORY ? "" : type })}
      figure={percent(guaranteed / Math.max(whole, 1))}
      of={`of ${amount(type, whole)} guaranteed`}
    >
      <Meter
        whole={whole}
        guaranteed={guaranteed}
        opportunistic={amountOf(cluster.opportunistic, type)}
      />
    </Tile>
  );
}

function Tiles() {
  const { applications, nodes, ...cluster } = useCluster();
  const inTrouble = ["UNHEALTHY", "LOST"].filter((state) => nodes[state]);
  const trouble = inTrouble.map((state) => `${count(nodes[state] ?? 0)} ${state.toLowerCase()}`);
  return (
    <div class="tiles">
      {cluster.resource_types.map((type) => (
        <ResourceTile key={type} type={type} />
      ))}
      <Tile
        title="Applications"
        to="/applications"
        figure={count(applications.RUNNING ?? 0)}
        of="running"
      >
        <small>{count(applications.ACCEPTED ?? 0)} waiting to start</small>
      </Tile>
      <Tile
        title="Pending"
        to="/applications?sort=-pending"
        figure={count(cluster.pending_containers)}
        of={cluster.pending_containers === 1 ? "container" : "containers"}
      >
        <small>{cluster.pending_containers ? resources(cluster.pending) : "Nothing waits"}</small>
      </Tile>
      <Tile
        title="Nodes"
        to={trouble.length ? "/nodes?sort=-state" : "/nodes"}
        figure={count(nodes.RUNNING ?? 0)}
        of="running"
      >
        <small class={trouble.length ? "bad" : undefined}>
          {trouble.join(", ") || "None unhealthy or lost"}
        </small>
      </Tile>
    </div>
  );
}

function plotsOf(samples: Sample[], type: string) {
  const series = (
    label: string,
    tone: string,
    shape: Series["shape"],
    of: (sample: Sample) => number,
  ): Series => ({ label, tone, shape, values: samples.map(of) });
  const figure =
    (name: "capacity" | "guaranteed" | "opportunistic" | "measured") => (sample: Sample) =>
      amountOf(sample[name], type);
  const idle = (sample: Sample) =>
    Math.max(
      0,
      figure("guaranteed")(sample) + figure("opportunistic")(sample) - figure("measured")(sample),
    );
  const ifMeasured = (one: Series) => (isMeasured(type) ? [one] : []);
  const opportunistic = series("Opportunistic", "opportunistic", "area", figure("opportunistic"));
  return {
    use: [
      series("Guaranteed", "guaranteed", "area", figure("guaranteed")),
      opportunistic,
      ...ifMeasured(series("Measured", "measured", "line", figure("measured"))),
      series("Capacity", "capacity", "dashes", figure("capacity")),
    ],
    backlog: [
      series("Pending containers", "pending", "area", (sample) => sample.pending_containers),
      series("Scheduler's messages", "capacity", "line", (sample) => sample.scheduler_backlog),
    ],
    overAllocation: [
      opportunistic,
      ...ifMeasured(series("Held but idle", "capacity", "line", idle)),
    ],
    preemption: [
      series("Preempted", "preempted", "bars", (sample) => sample.preemptions),
      series("Evicted", "opportunistic", "bars", (sample) => sample.evictions),
    ],
  };
}

function Plots({ history }: { history: History }) {
  const type = useResource();
  const plots = useMemo(() => plotsOf(history.samples, type), [history, type]);
  const timesMs = history.samples.map((sample) => sample.time_ms);
  return (
    <div class="pair">
      <Plot title="Use" type={type} timesMs={timesMs} series={plots.use} />
      <Plot title="Backlog" timesMs={timesMs} series={plots.backlog} />
      <Plot title="Over-allocation" type={type} timesMs={timesMs} series={plots.overAllocation} />
      <Plot title="Preemption" timesMs={timesMs} series={plots.preemption} />
    </div>
  );
}

export function OverviewPage() {
  const cluster = useCluster();
  // A young manager has little history, and a shorter span shows it in finer steps.
  const age =
    Math.ceil((cluster.time_ms - cluster.started_ms + 1) / 1000 / FINEST_SPAN_S) * FINEST_SPAN_S;
  const seconds = Math.min(Number(useOption("seconds", SPANS)), Math.max(age, FINEST_SPAN_S));
  const history = useLive<History>(`/history?seconds=${seconds}`, HISTORY_PAUSE_MS);
  const queues = useLive<Queues>("/queues", HISTORY_PAUSE_MS);
  const events = useLive<Events>(`/events?sort=-time&limit=${ROWS}`);
  return (
    <>
      <Heading
        title="Overview"
        note={`Leading for ${duration(cluster.time_ms - cluster.started_ms)}`}
      >
        <ResourceChoice />
        <Segments name="seconds" label="Time shown" options={SPANS} />
      </Heading>
      <Tiles />
      <Loaded live={history}>{(data) => <Plots history={data} />}</Loaded>
      <div class="pair">
        <Panel title="Busiest queues" tools={<Link to="/queues">All queues</Link>}>
          <Loaded live={queues}>
            {(data) => <BusiestQueues queues={data.queues} most={ROWS} />}
          </Loaded>
        </Panel>
        <Panel title="Latest events" tools={<Link to="/events">All events</Link>}>
          <Loaded live={events}>{(data) => <EventTable events={data.events} brief />}</Loaded>
        </Panel>
      </div>
    </>
  );
}
