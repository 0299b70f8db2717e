// Each control shows one parameter of the address, and changes it.
import { useEffect, useRef, useState } from "preact/hooks";
import { changed, go, useChoice, useParameter } from "./address";
import { useCluster } from "./cluster";
import { count, resourceName } from "./format";

export const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 200;

// Values with their labels. The first is the default.
export type Options = readonly (readonly [string, string])[];

export function useOption(name: string, options: Options): string {
  return useChoice(
    name,
    options.map(([value]) => value),
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  options: Options;
}

function choose({ name, options }: ChoiceProps, value: string) {
  go(changed({ [name]: value === options[0]?.[0] ? "" : value, offset: "" }));
}

export function Segments(props: ChoiceProps) {
  const chosen = useOption(props.name, props.options);
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <button key={value} aria-pressed={value === chosen} onClick={() => choose(props, value)}>
          {label}
        </button>
      ))}
    </div>
  );
}

export function Menu(props: ChoiceProps) {
  return (
    <select
      aria-label={props.label}
      value={useOption(props.name, props.options)}
      onChange={(event) => choose(props, event.currentTarget.value)}
    >
      {props.options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function ResourceChoice() {
  const options = useCluster().resource_types.map((type) => [type, resourceName(type)] as const);
  const Control = options.length > 4 ? Menu : Segments;
  return <Control name="resource" label="Resource" options={options} />;
}

export function Search({ hint }: { hint: string }) {
  const given = useParameter("search");
  const [draft, setDraft] = useState<string>();
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (search: string) => {
    setDraft(search);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      go(changed({ search, offset: "" }), "replaceState");
      setDraft(undefined);
    }, TYPING_PAUSE_MS);
  };
  return (
    <label class="search">
      <input
        type="search"
        aria-label="Search"
        placeholder={hint}
        spellcheck={false}
        value={draft ?? given}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}

// A filter that a link has set.
export function Chip({ name, label }: { name: string; label: string }) {
  const value = useParameter(name);
  if (value === "") return null;
  return (
    <button
      class="chip"
      title="Remove this filter"
      onClick={() => go(changed({ [name]: "", offset: "" }))}
    >
      {label} <b>{value}</b> <span aria-hidden="true">×</span>
    </button>
  );
}

export function useOffset(name = "offset"): number {
  return Math.max(0, Number.parseInt(useParameter(name)) || 0);
}

export function Pager({
  total,
  size = PAGE_SIZE,
  name = "offset",
}: {
  total: number;
  size?: number;
  name?: string;
}) {
  const offset = useOffset(name);
  const last = Math.max(0, Math.ceil(total / size) - 1) * size;
  // The list may have shrunk since the link was made.
  useEffect(() => {
    if (offset > 0 && offset >= total) go(changed({ [name]: last }), "replaceState");
  }, [offset, total]);
  if (total <= size && offset === 0) return null;
  // A disabled button would lose the focus.
  const step = (label: string, to: number) => (
    <button aria-disabled={to === offset} onClick={() => go(changed({ [name]: to }))}>
      {label}
    </button>
  );
  return (
    <footer class="pager">
      <span>
        {count(Math.min(offset + 1, total))}–{count(Math.min(offset + size, total))} of{" "}
        {count(total)}
      </span>
      <div class="segments">
        {step("First", 0)}
        {step("Previous", Math.max(0, offset - size))}
        {step("Next", Math.min(last, offset + size))}
        {step("Last", last)}
      </div>
    </footer>
  );
}
