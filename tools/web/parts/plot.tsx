import { useContext, useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { amount, clock, count, unitOf } from "./format";
import { Panel } from "./panel";
import { useWidth } from "./size";
import { colour, ThemeContext } from "./theme";

const HEIGHT_PX = 168;
const SHORTEST_SPAN_S = 60;
const ROOM_FOR_LAST_BAR = 0.012;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) =>
  [1, 2, 5].map((n) => n * 10 ** power),
).flat();

export interface Series {
  label: string;
  // Names both its colour and the class of its key.
  tone: string;
  // Each area or bar stands on those before it.
  shape: "area" | "bars" | "line" | "dashes";
  values: number[];
}

interface PlotProps {
  title: string;
  // The resource type of the values; none for counts.
  type?: string;
  timesMs: number[];
  series: Series[];
}

const isStacked = (series: Series) => series.shape === "area" || series.shape === "bars";

// What stands on another is drawn first, from the floor, and the lower one covers its foot.
function layers(all: Series[]): Series[] {
  const stack: Series[] = [];
  for (const series of all.filter(isStacked)) {
    const below = stack[0]?.values ?? [];
    stack.unshift({ ...series, values: series.values.map((each, at) => each + (below[at] ?? 0)) });
  }
  return [...stack, ...all.filter((series) => !isStacked(series))];
}

function style({ tone, shape }: Series): uPlot.Series {
  const common = { stroke: colour(tone), width: 1.5, points: { show: false } };
  if (shape === "bars") {
    return {
      ...common,
      width: 0,
      fill: colour(tone),
      paths: uPlot.paths.bars?.({ size: [0.8, 14, 2] }),
    };
  }
  return {
    ...common,
    paths: uPlot.paths.stepped?.({ align: 1 }),
    fill: shape === "area" ? colour(`${tone}-wash`) : undefined,
    dash: shape === "dashes" ? [4, 4] : undefined,
  };
}

function options(series: Series[], unit: string, onCursor: (at: number | null) => void) {
  const axis: uPlot.Axis = {
    stroke: colour("muted"),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    ticks: { show: false },
    grid: { stroke: colour("grid"), width: 1 },
  };
  const timeLabels = (_: uPlot, ticks: number[], _axis: number, _space: number, stepS: number) =>
    ticks.map((seconds) => clock(1000 * seconds).slice(0, stepS < 60 ? 8 : 5));
  return {
    height: HEIGHT_PX,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "overview" } },
    scales: {
      x: {
        range: (_, from, to) => [
          Math.min(from, to - SHORTEST_SPAN_S),
          to + (to - from) * ROOM_FOR_LAST_BAR,
        ],
      },
      y: { range: (_, _least, most) => [0, Math.max(most * 1.08, 1)] },
    },
    axes: [
      { ...axis, size: 28, space: 80, grid: { show: false }, values: timeLabels },
      {
        ...axis,
        size: 66,
        incrs: unit === "" ? WHOLE_STEPS : [0.5, ...WHOLE_STEPS],
        values: (_, ticks) =>
          ticks.map((tick) => (tick === 0 ? "0" : `${count(tick)} ${unit}`.trim())),
      },
    ],
    series: [{}, ...series.map(style)],
    hooks: { setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)] },
  } satisfies Partial<uPlot.Options>;
}

export function Plot({ title, type = "", timesMs, series }: PlotProps) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [cursor, setCursor] = useState<number | null>(null);
  const { dark } = useContext(ThemeContext);
  const width = useWidth(frame);
  const drawn = layers(series);
  const unit = unitOf(type, Math.max(...drawn.flatMap((each) => each.values)) / 2);
  const data: uPlot.AlignedData = [
    timesMs.map((ms) => ms / 1000),
    ...drawn.map((each) => each.values.map((value) => value / unit.size)),
  ];

  useEffect(() => {
    if (width === 0 || !frame.current) return;
    const made = new uPlot({ ...options(drawn, unit.name, setCursor), width }, data, frame.current);
    plot.current = made;
    return () => made.destroy();
  }, [width, dark, unit.name, series.length]);
  useEffect(() => plot.current?.setData(data), [series]);

  const last = timesMs.length - 1;
  const point = (at: number | null) => {
    const left = at === null ? -10 : plot.current?.valToPos((timesMs[at] ?? 0) / 1000, "x");
    plot.current?.setCursor({ left: left ?? -10, top: 0 });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const from = cursor ?? last;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    point(Math.max(0, Math.min(last, to)));
  };
  // Without a cursor, bars show their sum, and anything else its last value.
  const reading = ({ shape, values }: Series) =>
    cursor === null && shape === "bars"
      ? values.reduce((sum, each) => sum + each, 0)
      : (values[cursor ?? last] ?? 0);

  const legend = (
    <span class="legend" aria-live={cursor === null ? "off" : "polite"}>
      {cursor !== null && <time>{clock(timesMs[cursor] ?? 0)}</time>}
      {series.map((each) => (
        <span key={each.label} class={`key ${each.tone}`}>
          {each.label} <b>{amount(type, reading(each))}</b>
        </span>
      ))}
    </span>
  );
  return (
    <Panel title={title} tools={legend}>
      <div
        class="plot"
        ref={frame}
        style={{ height: `${HEIGHT_PX}px` }}
        role="img"
        aria-label={`${title} over time. The arrow keys read its values.`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={() => point(null)}
      />
    </Panel>
  );
}
