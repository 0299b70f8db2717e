import type { Container, Containers } from "../api/shapes";
import { changed, Link, useParameter, withParameters } from "../parts/address";
import { useCluster } from "../parts/cluster";
import { PAGE_SIZE, Pager, Search, Segments, useOffset, useOption } from "../parts/controls";
import { elapsed, moment, NONE, resources, words } from "../parts/format";
import { useLive } from "../parts/live";
import { ApplicationLink, Linked, NodeLink, State } from "../parts/marks";
import { Loaded, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";

const VICTIMS_A_PAGE = 5;
const SAID_IN_OTHER_COLUMNS = /^Preempted: \S+ needs the room for (.+?) \(\w+\): /;
const STATES = [
  ["", "All"],
  ["NEW,RUNNING", "Live"],
  ["COMPLETE", "Ended"],
] as const;
const OUTCOMES: Record<number, string> = {
  0: "SUCCEEDED",
  [-100]: "ABORTED",
  [-102]: "PREEMPTED",
  [-105]: "STOPPED",
  [-106]: "KILLED",
  [-108]: "EVICTED",
};

function stateOf({ state, exit_status }: Container): string {
  if (exit_status === null) return state === "NEW" ? "STARTING" : state;
  return OUTCOMES[exit_status] ?? "FAILED";
}

// The rest of its id is its application's.
const name: Column<Container> = {
  title: "Container",
  cell: ({ id, master }) => (
    <span title={id}>
      {id.replace(/^container_(e\d+)_\d+_\d+/, "$1")} {master && <span class="tag">master</span>}
    </span>
  ),
};

export function VictimList({ application }: { application: string }) {
  const now = useCluster().time_ms;
  const page = {
    preempted: "true",
    sort: "-id",
    offset: useOffset("victims"),
    limit: VICTIMS_A_PAGE,
  };
  const live = useLive<Containers>(withParameters(`/applications/${application}/containers`, page));
  const columns: Column<Container>[] = [
    { ...name, title: "Victim" },
    {
      title: "Taken",
      cell: ({ finished_ms }) => (finished_ms ? moment(finished_ms, now) : "Has notice"),
    },
    { title: "Reason", cell: ({ preemption }) => (preemption ? words(preemption.reason) : NONE) },
    {
      title: "Beneficiary",
      cell: ({ preemption }) =>
        preemption ? <ApplicationLink id={preemption.beneficiary} /> : NONE,
    },
    {
      title: "Explanation",
      kind: "prose",
      cell: ({ diagnostics }) => diagnostics.replace(SAID_IN_OTHER_COLUMNS, "For $1: "),
    },
  ];
  return (
    <Loaded live={live}>
      {({ containers, total }) => (
        <>
          <Table
            label="Victims"
            columns={columns}
            rows={containers}
            keyOf={({ id }) => id}
            empty="Its victims are older than the containers that the manager still lists."
          />
          <Pager total={total} size={VICTIMS_A_PAGE} name="victims" />
        </>
      )}
    </Loaded>
  );
}

function containerColumns(now: number): Column<Container>[] {
  return [
    { ...name, sort: "-id" },
    { title: "Index", kind: "number", cell: ({ index }) => index },
    { title: "State", sort: "state", cell: (container) => <State state={stateOf(container)} /> },
    { title: "Node", sort: "node", cell: ({ node }) => <NodeLink node={node} /> },
    {
      title: "Type",
      cell: ({ execution_type }) => (
        <span class={`key ${execution_type.toLowerCase()}`}>{words(execution_type)}</span>
      ),
    },
    { title: "Size", kind: "number", cell: (container) => resources(container.resources) },
    {
      title: "Ran",
      kind: "number",
      cell: (each) => elapsed(each.started_ms, each.finished_ms, now),
    },
    { title: "Exit", kind: "number", cell: ({ exit_status }) => exit_status ?? NONE },
    {
      title: "Diagnostics",
      kind: "fill",
      cell: ({ diagnostics }) => (
        <span title={diagnostics}>
          <Linked text={diagnostics} />
        </span>
      ),
    },
    { title: "Log", cell: ({ id }) => <Link to={changed({ log: id })}>Log</Link> },
  ];
}

export function ContainerList({ application }: { application: string }) {
  const now = useCluster().time_ms;
  const filters = { search: useParameter("search"), state: useOption("state", STATES) };
  const sort = useParameter("sort", "-id");
  const page = { ...filters, sort, offset: useOffset(), limit: PAGE_SIZE };
  const live = useLive<Containers>(withParameters(`/applications/${application}/containers`, page));
  const tools = (
    <>
      <Search hint="Id, node or diagnostics" />
      <Segments name="state" label="State" options={STATES} />
    </>
  );
  return (
    <Panel title="Containers" tools={tools}>
      <Loaded live={live}>
        {({ containers, total }) => (
          <>
            <Table
              label="Containers"
              columns={containerColumns(now)}
              rows={containers}
              keyOf={({ id }) => id}
              sort={sort}
              empty={
                filters.search || filters.state
                  ? "No container matches."
                  : "It has been given no container."
              }
            />
            <Pager total={total} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
