import type { Preempted, Resources } from "../api/shapes";

export const MEMORY = "memory-mb";
export const NONE = "–";

const MEMORY_UNITS = ["MiB", "GiB", "TiB", "PiB"];
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const TENTHS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export function count(value: number): string {
  return (value < 100 ? TENTHS : WHOLE).format(value);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function percent(share: number): string {
  return `${WHOLE.format(100 * share)}%`;
}

// The unit in which an amount of this size reads best.
export function unitOf(type: string, value: number): { name: string; size: number } {
  if (type !== MEMORY) return { name: "", size: 1 };
  const step = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), MEMORY_UNITS.length - 1);
  return { name: MEMORY_UNITS[step] ?? "", size: 1024 ** step };
}

export function amount(type: string, value: number): string {
  const unit = unitOf(type, value);
  return value === 0 ? "0" : `${count(value / unit.size)} ${unit.name}`.trim();
}

export function amountOf(resources: Resources, type: string): number {
  return resources[type] ?? 0;
}

// Agents measure only memory and processors.
export function isMeasured(type: string): boolean {
  return type === MEMORY || type === "vcores";
}

export function resourceName(type: string): string {
  return type === MEMORY ? "Memory" : type === "vcores" ? "Vcores" : type;
}

// "4 GiB, 2 vcores"
export function resources(all: Resources): string {
  const parts = Object.entries(all)
    .filter(([, value]) => value !== 0)
    .map(([type, value]) => {
      if (type === MEMORY) return amount(type, value);
      return type === "vcores" ? counted(value, "vcore") : `${count(value)} ${type}`;
    });
  return parts.join(", ") || NONE;
}

// "12 GiB·s, 3 vcore·s"
export function work(resourceSeconds: Resources): string {
  const text = resources(resourceSeconds);
  return text === NONE ? text : text.replace("vcores", "vcore").replace(/(?=, )|$/g, "·s");
}

export function victims(totals: Preempted): number {
  return totals.master_containers + totals.other_containers;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 48
    ? `${hours} h ${minutes % 60} min`
    : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function elapsed(fromMs: number | null, toMs: number | null, nowMs: number): string {
  return fromMs === null ? NONE : duration((toMs ?? nowMs) - fromMs);
}

export function clock(ms: number): string {
  return CLOCK.format(ms);
}

// With its day, unless that is today.
export function moment(ms: number | null, nowMs: number): string {
  if (ms === null) return NONE;
  const day = DAY.format(ms);
  return day === DAY.format(nowMs) ? clock(ms) : `${day}, ${clock(ms)}`;
}

// "queue_guarantee" -> "Queue guarantee"
export function words(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll("_", " ");
}
