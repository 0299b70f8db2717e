import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Cell } from "../api/shapes";
import { percent, words } from "./format";
import { useWidth } from "./size";
import { colour, ThemeContext } from "./theme";

const USUAL_HEIGHT_PX = 300;
const LARGEST_PITCH_PX = 56;
const SMALLEST_PITCH_PX = 4;
const LABELLED_PITCH_PX = 40;
const SHADES = [0, 1, 2, 3, 4, 5];

// The first shade is for nothing at all, and each other for a fifth.
function toneOf({ state, share }: Cell): string {
  if (state === "UNHEALTHY" || state === "LOST") return "heat-down";
  if (state !== "RUNNING" && state !== "DECOMMISSIONING") return "heat-away";
  return `heat-${Math.min(5, Math.ceil(5 * share))}`;
}

class Grid {
  readonly pitch: number;
  readonly columns: number;
  readonly height: number;
  readonly side: number;

  constructor(width: number, cells: number) {
    const fitting = Math.floor(Math.sqrt((width * USUAL_HEIGHT_PX) / Math.max(cells, 1)));
    this.pitch = Math.max(SMALLEST_PITCH_PX, Math.min(LARGEST_PITCH_PX, fitting));
    this.columns = Math.max(1, Math.floor(width / this.pitch));
    this.height = Math.ceil(cells / this.columns) * this.pitch;
    this.side = this.pitch - (this.pitch > 16 ? 3 : 1);
  }

  corner(index: number): [number, number] {
    return [(index % this.columns) * this.pitch, Math.floor(index / this.columns) * this.pitch];
  }

  indexAt(x: number, y: number): number {
    const column = Math.floor(x / this.pitch);
    return column < this.columns ? Math.floor(y / this.pitch) * this.columns + column : -1;
  }
}

function draw(canvas: HTMLCanvasElement, width: number, grid: Grid, cells: Cell[]) {
  canvas.width = width * devicePixelRatio;
  canvas.height = grid.height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  const colours: Record<string, string> = {};
  const paint = (tone: string) => (pen.fillStyle = colours[tone] ??= colour(tone));
  cells.forEach((cell, index) => {
    const [x, y] = grid.corner(index);
    const tone = toneOf(cell);
    paint(tone);
    pen.fillRect(x, y, grid.side, grid.side);
    if (grid.pitch < LABELLED_PITCH_PX) return;
    paint(["heat-4", "heat-5", "heat-down"].includes(tone) ? "surface" : "text");
    const label = { "heat-down": "down", "heat-away": "away" }[tone] ?? percent(cell.share);
    pen.fillText(label, x + grid.side / 2, y + grid.side / 2);
  });
}

function Scale() {
  return (
    <span class="legend">
      <span class="scale">
        0
        {SHADES.map((shade) => (
          <i key={shade} style={{ background: `var(--heat-${shade})` }} />
        ))}
        100%
      </span>
      <span class="key heat-down">Unhealthy or lost</span>
      <span class="key heat-away">Not in service</span>
    </span>
  );
}

interface HeatMapProps {
  cells: Cell[];
  figure: string;
  chosen: string;
  onChoose: (node: string) => void;
}

export function HeatMap({ cells, figure, chosen, onChoose }: HeatMapProps) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState(-1);
  const { dark } = useContext(ThemeContext);
  const width = useWidth(frame);
  const grid = new Grid(width, width === 0 ? 0 : cells.length);
  useEffect(() => {
    if (canvas.current && width > 0) draw(canvas.current, width, grid, cells);
  }, [cells, width, dark]);

  const chosenIndex = cells.findIndex((each) => each.node === chosen);
  const marked = cells[pointed] ? pointed : chosenIndex;
  const cell = cells[marked];
  const [left, top] = grid.corner(marked);
  const choose = (index: number) => {
    if (cells[index]) onChoose(cells[index].node);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") {
      // Else the same key would go on to press a button in what it opens.
      event.preventDefault();
      choose(marked);
    }
    const { columns } = grid;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
    const step = { ...steps, Home: -marked, End: cells.length - 1 - marked }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (cells[marked + step]) setPointed(marked + step);
  };
  return (
    <div class="heat">
      <div ref={frame}>
        <canvas
          ref={canvas}
          style={{ width: `${width}px`, height: `${grid.height}px` }}
          role="application"
          aria-label="Heat map. The arrow keys move among the nodes, and Enter opens one."
          tabIndex={0}
          onKeyDown={onKeyDown}
          onFocus={() => setPointed(Math.max(marked, 0))}
          onBlur={() => setPointed(-1)}
          onMouseMove={(event) => setPointed(grid.indexAt(event.offsetX, event.offsetY))}
          onMouseLeave={() => setPointed(-1)}
          onClick={(event) => choose(grid.indexAt(event.offsetX, event.offsetY))}
        />
        {cell && (
          <i
            class="marker"
            style={{ left: `${left}px`, top: `${top}px`, width: `${grid.side}px` }}
          />
        )}
      </div>
      <footer>
        <span role="status">
          {cell ? (
            <>
              <b>{cell.node}</b> · {words(cell.state)} · {percent(cell.share)} {figure}
            </>
          ) : (
            "One square a node, in the table's order"
          )}
        </span>
        <Scale />
      </footer>
    </div>
  );
}
