export const APPLICATION_STATES = ["ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"] as const;
export const CONTAINER_STATES = ["NEW", "RUNNING", "COMPLETE"] as const;
export const NODE_STATES = [
  "NEW",
  "RUNNING",
  "UNHEALTHY",
  "DECOMMISSIONING",
  "DECOMMISSIONED",
  "LOST",
  "SHUTDOWN",
] as const;
