import type { Partition, Queue, Queues } from "../api/shapes";
import { changed, go, Link, useParameter, withParameters } from "../parts/address";
import { useCluster, useResource } from "../parts/cluster";
import { Menu, Pager, ResourceChoice, Search, useOffset, useOption } from "../parts/controls";
import { amount, amountOf, count, counted, elapsed } from "../parts/format";
import { useLive } from "../parts/live";
import { Legend, Meter, State } from "../parts/marks";
import { Heading, Loaded } from "../parts/panel";
import { type Column, Table } from "../parts/table";
import { QueueDetail } from "./queue_detail";
import { ancestorsOf, preemptionByQueue } from "./queue_tree";

const QUEUES_A_PAGE = 200;

type Figure = keyof Pick<Partition, "min" | "max" | "used" | "opportunistic" | "pending">;

function figureColumns(root: Queue | undefined, label: string, type: string) {
  const figure = (queue: Queue | undefined, name: Figure) =>
    amountOf(queue?.partitions.find((each) => each.label === label)?.[name] ?? {}, type);
  const number = (title: string, name: Figure): Column<Queue> => ({
    title,
    kind: "number",
    cell: (queue) => amount(type, figure(queue, name)),
  });
  const meter: Column<Queue> = {
    title: "Share of the cluster",
    kind: "meter",
    cell: (queue) => (
      <Meter
        whole={figure(root, "max") + figure(root, "opportunistic")}
        guaranteed={figure(queue, "used")}
        opportunistic={figure(queue, "opportunistic")}
        guarantee={figure(queue, "min")}
        maximum={figure(queue, "max")}
      />
    ),
  };
  return { figure, number, meter };
}

export function BusiestQueues({ queues, most }: { queues: Queue[]; most: number }) {
  const { figure, number, meter } = figureColumns(queues[0], "", useResource());
  const demand = (queue: Queue) => figure(queue, "used") + figure(queue, "pending");
  const name: Column<Queue> = {
    title: "Queue",
    cell: ({ path }) => <Link to={withParameters("/queues", { queue: path })}>{path}</Link>,
  };
  const leaves = queues.filter((queue) => queue.leaf);
  return (
    <Table
      label="Busiest queues"
      columns={[
        name,
        meter,
        number("Guarantee", "min"),
        number("Used", "used"),
        number("Pending", "pending"),
      ]}
      rows={leaves.sort((left, right) => demand(right) - demand(left)).slice(0, most)}
      keyOf={(queue) => queue.path}
      empty="There is no leaf queue yet."
    />
  );
}

function Branch({ queue, closed, chosen }: { queue: Queue; closed: string[]; chosen: string }) {
  const { path } = queue;
  const isClosed = closed.includes(path);
  const toggled = isClosed ? closed.filter((each) => each !== path) : [...closed, path];
  return (
    <span class="branch" style={{ paddingLeft: `${16 * ancestorsOf(path).length}px` }}>
      {queue.leaf ? (
        <i />
      ) : (
        <button
          aria-label={`Queues under ${path}`}
          aria-expanded={!isClosed}
          onClick={() => go(changed({ closed: toggled.join(",") }))}
        />
      )}
      <Link to={changed({ queue: path === chosen ? "" : path })} title={path}>
        {path.split(".").at(-1)}
      </Link>
      {queue.state !== "RUNNING" && <State state={queue.state} />}
    </span>
  );
}

function shownQueues(queues: Queue[], search: string, closed: string[]): Queue[] {
  if (search === "") {
    return queues.filter(({ path }) => !ancestorsOf(path).some((each) => closed.includes(each)));
  }
  const found = queues.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase()));
  const kept = new Set(found.flatMap(({ path }) => [path, ...ancestorsOf(path)]));
  return queues.filter(({ path }) => kept.has(path));
}

function Tree({ queues, label }: { queues: Queue[]; label: string }) {
  const now = useCluster().time_ms;
  const chosen = useParameter("queue");
  const closed = useParameter("closed").split(",").filter(Boolean);
  const offset = useOffset();
  const shown = shownQueues(queues, useParameter("search").trim(), closed);
  // A link may name a queue that is far down a long tree.
  const page = shown.filter(
    ({ path }, at) => path === chosen || (at >= offset && at < offset + QUEUES_A_PAGE),
  );
  const { number, meter } = figureColumns(queues[0], label, useResource());
  const preemption = preemptionByQueue(queues);
  const tally = (title: string, hint: string, of: (queue: Queue) => number): Column<Queue> => ({
    title,
    hint,
    kind: "number",
    cell: (queue) => count(of(queue)),
  });
  const columns: Column<Queue>[] = [
    { title: "Queue", cell: (queue) => <Branch queue={queue} closed={closed} chosen={chosen} /> },
    meter,
    number("Guarantee", "min"),
    number("Used", "used"),
    number("Opportunistic", "opportunistic"),
    number("Maximum", "max"),
    number("Pending", "pending"),
    {
      title: "Longest wait",
      kind: "number",
      cell: (queue) => elapsed(queue.oldest_wait_since_ms, null, now),
    },
    tally(
      "Applications",
      "Running or waiting",
      (queue) => queue.running_applications + queue.waiting_applications,
    ),
    tally("Lost", "Containers preempted from it", ({ path }) => preemption.get(path)?.lost ?? 0),
    tally("Gained", "Containers preempted for it", ({ path }) => preemption.get(path)?.gained ?? 0),
  ];
  return (
    <>
      <Table
        label="Queues"
        columns={columns}
        rows={page}
        keyOf={(queue) => queue.path}
        detail={(queue) => queue.path === chosen && <QueueDetail queue={queue} queues={queues} />}
        empty="No queue matches."
      />
      <Pager total={shown.length} size={QUEUES_A_PAGE} />
    </>
  );
}

export function QueuesPage() {
  const live = useLive<Queues>("/queues");
  const labels = useCluster().labels.map((label) => [label, `Label ${label}`] as const);
  const partitions = [["", "Nodes with no label"] as const, ...labels];
  const label = useOption("label", partitions);
  return (
    <>
      <Heading title="Queues" note={live.data && counted(live.data.queues.length, "queue")}>
        <Search hint="Queue" />
        {labels.length > 0 && <Menu name="label" label="Partition" options={partitions} />}
        <ResourceChoice />
      </Heading>
      <section class="panel">
        <Loaded live={live}>{({ queues }) => <Tree queues={queues} label={label} />}</Loaded>
        <footer>
          <span>Lost and gained count preempted containers. A queue's name opens its details.</span>
          <Legend keys={["used", "opportunistic", "guarantee", "track"]} />
        </footer>
      </section>
    </>
  );
}
