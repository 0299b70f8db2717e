// Users and preemption are reported by leaf. These add them up the tree.
import type { Queue } from "../api/shapes";
import { victims } from "../parts/format";

// "root.a.b" -> ["root", "root.a"]
export function ancestorsOf(path: string): string[] {
  const names = path.split(".");
  return names.slice(1).map((_, depth) => names.slice(0, depth + 1).join("."));
}

export function withDescendants(top: Queue, queues: Queue[]): Queue[] {
  return queues.filter(({ path }) => path === top.path || path.startsWith(`${top.path}.`));
}

export function preemptionByQueue(queues: Queue[]) {
  const totals = new Map<string, { lost: number; gained: number }>();
  for (const queue of queues) {
    for (const { lost, gained } of queue.preemption) {
      for (const path of [queue.path, ...ancestorsOf(queue.path)]) {
        const sum = totals.get(path) ?? { lost: 0, gained: 0 };
        totals.set(path, { lost: sum.lost + victims(lost), gained: sum.gained + victims(gained) });
      }
    }
  }
  return totals;
}
