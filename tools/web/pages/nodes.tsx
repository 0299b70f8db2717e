import type { HeatMap as Cells, Node, Nodes } from "../api/shapes";
import { NODE_STATES } from "../api/states";
import { changed, go, Link, type Parameters, useParameter, withParameters } from "../parts/address";
import { useCluster, useResource } from "../parts/cluster";
import { Menu, type Options, PAGE_SIZE, Pager, ResourceChoice, Search } from "../parts/controls";
import { Segments, useOffset, useOption } from "../parts/controls";
import { Dialog } from "../parts/dialog";
import { amount, amountOf, count, counted, isMeasured, NONE, resourceName } from "../parts/format";
import { words } from "../parts/format";
import { HeatMap } from "../parts/heat_map";
import { useLive } from "../parts/live";
import { Legend, Meter, State } from "../parts/marks";
import { Facts, Heading, Loaded, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";

const FIGURES = ["guaranteed", "opportunistic", "measured"] as const;
const HEAT_PAUSE_MS = 4000;

// One resource type of one node.
interface Holding {
  node: Node;
  type: string;
}

const HOLDING_COLUMNS: Column<Holding>[] = [
  {
    title: "Use",
    kind: "meter",
    cell: ({ node, type }) => (
      <Meter
        whole={amountOf(node.capacity, type)}
        guaranteed={amountOf(node.guaranteed, type)}
        opportunistic={amountOf(node.opportunistic, type)}
        measured={amountOf(node.measured, type)}
      />
    ),
  },
  ...(["capacity", ...FIGURES] as const).map((figure): Column<Holding> => ({
    title: words(figure),
    sort: `-${figure}`,
    kind: "number",
    cell: ({ node, type }) =>
      figure === "measured" && !isMeasured(type)
        ? NONE
        : amount(type, amountOf(node[figure], type)),
  })),
];

const NODE_COLUMNS: Column<Holding>[] = [
  {
    title: "Node",
    sort: "node",
    cell: ({ node: { node } }) => <Link to={changed({ node })}>{node}</Link>,
  },
  {
    title: "State",
    sort: "-state",
    cell: ({ node }) => (
      <span title={node.health_report}>
        <State state={node.state} />
      </span>
    ),
  },
  { title: "Rack", sort: "rack", cell: ({ node }) => node.rack },
  { title: "Label", sort: "label", cell: ({ node }) => node.label || NONE },
  ...HOLDING_COLUMNS,
  {
    title: "Containers",
    sort: "-containers",
    kind: "number",
    cell: ({ node }) => count(node.guaranteed_containers + node.opportunistic_containers),
  },
];

function NodeDetail({ node }: { node: Node }) {
  const columns: Column<Holding>[] = [
    { title: "Resource", cell: ({ type }) => resourceName(type) },
    ...HOLDING_COLUMNS.map((column) => ({ ...column, sort: undefined })),
  ];
  return (
    <>
      {node.health_report && <p class="notice">{node.health_report}</p>}
      {node.notices.map((notice) => (
        <p class="notice" key={notice}>
          {notice}
        </p>
      ))}
      <Facts
        facts={[
          ["State", <State state={node.state} />],
          ["Runs", `${node.kind === "agent" ? "Heddle's agent" : "NodeManager"} ${node.version}`],
          ["Web address", node.http_address || NONE],
          ["Rack", node.rack],
          ["Label", node.label || NONE],
          [
            "Containers",
            `${count(node.guaranteed_containers)} guaranteed, ${count(node.opportunistic_containers)} opportunistic`,
          ],
        ]}
      />
      <Table
        label="Its resources"
        columns={columns}
        rows={Object.keys(node.capacity).map((type) => ({ node, type }))}
        keyOf={({ type }) => type}
        empty=""
      />
    </>
  );
}

function NodeDialog({ name }: { name: string }) {
  const live = useLive<Node>(`/nodes/${encodeURIComponent(name)}`);
  const close = () => go(changed({ node: "" }));
  return (
    <Dialog label="Node" class="sheet" onClose={close}>
      <header>
        <h2>{name}</h2>
        <Link to={withParameters("/events", { search: name })}>Its events</Link>
        <button autofocus onClick={close}>
          Close
        </button>
      </header>
      <Loaded live={live}>{(node) => <NodeDetail node={node} />}</Loaded>
    </Dialog>
  );
}

function Heat({ selection }: { selection: Parameters }) {
  const type = useResource();
  const figures = FIGURES.filter((each) => each !== "measured" || isMeasured(type)).map(
    (each) => [each, words(each)] as const,
  );
  const figure = useOption("figure", figures);
  const chosen = useParameter("node");
  const live = useLive<Cells>(withParameters("/heatmap", { ...selection, figure }), HEAT_PAUSE_MS);
  return (
    <Panel
      title={`${resourceName(type)}, as a share of each node`}
      tools={<Segments name="figure" label="Figure" options={figures} />}
    >
      <Loaded live={live}>
        {({ cells }) => (
          <HeatMap
            cells={cells}
            figure={figure}
            chosen={chosen}
            onChoose={(node) => go(changed({ node }))}
          />
        )}
      </Loaded>
    </Panel>
  );
}

export function NodesPage() {
  const cluster = useCluster();
  const states: Options = [
    ["", "Any state"],
    ...NODE_STATES.map(
      (state) => [state, `${words(state)} (${count(cluster.nodes[state] ?? 0)})`] as const,
    ),
  ];
  const labels: Options = [
    ["", "Any label"],
    ...cluster.labels.map((label) => [label, label] as const),
  ];
  const filters = {
    search: useParameter("search"),
    state: useOption("state", states),
    label: useOption("label", labels),
  };
  const [sort, type, chosen] = [useParameter("sort", "node"), useResource(), useParameter("node")];
  const selection = { ...filters, sort, resource: type };
  const live = useLive<Nodes>(
    withParameters("/nodes", { ...selection, offset: useOffset(), limit: PAGE_SIZE }),
  );
  const empty = Object.values(filters).some(Boolean) ? (
    <>
      No node matches. <Link to="/nodes">Show all</Link>
    </>
  ) : (
    <>
      No node has joined yet. Start <code>heddle agent</code> on each machine.
    </>
  );
  return (
    <>
      <Heading title="Nodes" note={live.data && counted(live.data.total, "node")}>
        <Search hint="Host, rack or label" />
        <Menu name="state" label="State" options={states} />
        {labels.length > 1 && <Menu name="label" label="Label" options={labels} />}
        <ResourceChoice />
      </Heading>
      {live.data?.total !== 0 && <Heat selection={selection} />}
      <Panel title="By node" tools={<Legend keys={[...FIGURES]} />}>
        <Loaded live={live}>
          {({ nodes, total }) => (
            <>
              <Table
                label="Nodes"
                columns={NODE_COLUMNS}
                rows={nodes.map((node) => ({ node, type }))}
                keyOf={({ node }) => node.node}
                sort={sort}
                empty={empty}
              />
              <Pager total={total} />
            </>
          )}
        </Loaded>
      </Panel>
      {chosen && <NodeDialog key={chosen} name={chosen} />}
    </>
  );
}
