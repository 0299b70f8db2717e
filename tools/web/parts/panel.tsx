import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { ClusterContext } from "./cluster";
import type { Live } from "./live";

export function Heading(props: { title: string; note?: string; children?: ComponentChildren }) {
  return (
    <header class="heading">
      <h1>{props.title}</h1>
      <span class="note">{props.note}</span>
      {props.children}
    </header>
  );
}

interface PanelProps {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, tools, children }: PanelProps) {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

// Its data once it has come, and what is wrong if anything is.
export function Loaded<Data>(props: {
  live: Live<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { data, failure } = props.live;
  const reported = useContext(ClusterContext).failure !== undefined && failure?.isOutage === true;
  return (
    <>
      {failure && !reported && (
        <p class="notice bad" role="alert">
          {failure.message}
        </p>
      )}
      {data ? props.children(data) : (!failure || reported) && <Empty>Loading…</Empty>}
    </>
  );
}

export function Facts({ facts }: { facts: (readonly [string, ComponentChildren])[] }) {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
