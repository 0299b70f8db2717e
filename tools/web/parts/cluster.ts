import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Cluster } from "../api/shapes";
import { useChoice } from "./address";
import type { Live } from "./live";

export const ClusterContext = createContext<Live<Cluster>>({ refresh: () => undefined });

// Its `time_ms` is the pages' clock, as the viewer's own may be wrong.
export function useCluster(): Cluster {
  const { data } = useContext(ClusterContext);
  if (!data) throw new Error("a page was shown before the cluster's totals came");
  return data;
}

export function useResource(): string {
  return useChoice("resource", useCluster().resource_types);
}
