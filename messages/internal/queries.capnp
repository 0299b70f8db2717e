@0xfb51135d285d3c89;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Client = import "../public/client.capnp";
using Metrics = import "metrics.capnp";
using Views = import "views.capnp";

# What the gateway asks of the metrics actor. None of this leaves the process.

struct Query {
  # Answered with a Findings, or with a Reply's refusal.
  union {
    cluster @0 :Void;
    history @1 :Int64;  # Of this many seconds.
    queues @2 :Void;
    applications @3 :Client.Selection;
    nodes @4 :Client.Selection;
    node @5 :Text;  # -> nodes, with one or none.
    events @6 :Client.Selection;
    nodeTotals @7 :Void;
    applicationTotals @8 :List(Text);  # Of each of these queues.
  }
}

struct ApplicationQuery {
  # For YARN's lists. Answered with a Reply. A null list lets everything through.
  struct Span {
    fromMillis @0 :Int64;
    untilMillis @1 :Int64 = 0x7fffffffffffffff;
  }
  states @0 :List(Client.ApplicationState);
  finalStatuses @1 :List(Client.FinalStatus);
  users @2 :List(Text);
  names @3 :List(Text);
  queues @4 :List(Text);  # Each is a path, or the end of one.
  types @5 :List(Text);   # In lower case, as are the tags.
  withJobs @6 :Bool;      # Jobs of tasks, which have no type, pass `types` too.
  tags @7 :List(Text);
  submitted @8 :Span;
  finished @9 :Span;
  limit @10 :UInt32 = 0xffffffff;
}

struct Findings {
  total @0 :UInt32;  # Of those selected, before the offset and the limit.
  union {
    cluster @1 :ClusterSummary;
    history @2 :UseHistory;
    queues @3 :QueueFindings;
    applications @4 :List(Client.ApplicationSummary);
    nodes @5 :List(Client.NodeReport);
    events @6 :List(Client.Event);
    nodeTotals @7 :NodeTotals;
    applicationTotals @8 :List(ApplicationTotals);
  }
}

struct ClusterUse {
  # Over every partition.
  capacity @0 :List(Values.Amount);
  guaranteed @1 :List(Values.Amount);
  opportunistic @2 :List(Values.Amount);
  pending @3 :List(Values.Amount);
  measuredMemoryMb @4 :Int64;
  measuredMilliVcores @5 :Int64;
  pendingContainers @6 :Int64;
  schedulerBacklog @7 :Int64;
  # Since the metrics actor started.
  preemptions @8 :Int64;
  evictions @9 :Int64;
}

struct ClusterSummary {
  use @0 :ClusterUse;
  nodes @1 :NodeTotals;
  # How many are in each state, by its number.
  applications @2 :List(Int64);
  droppedApplications @3 :List(Int64);  # From the history, since the metrics actor started.
  root @4 :Client.QueueReport;
}

struct NodeTotals {
  struct Partition {
    label @0 :Text;
    members @1 :Int64;
    capacity @2 :List(Values.Amount);
    measuredMemoryMb @3 :Int64;
    measuredMilliVcores @4 :Int64;
  }
  byState @0 :List(Int64);
  partitions @1 :List(Partition);  # Those that have a member.
}

struct ApplicationTotals {
  # In and below one queue.
  byState @0 :List(Int64);
  users @1 :Int64;  # Those with a live application.
}

struct UseHistory {
  firstAt @0 :Int64;
  stepSeconds @1 :Int64;
  samples @2 :List(ClusterUse);  # Their preemptions and evictions are those of one step.
}

struct QueueFindings {
  queues @0 :List(Client.QueueReport);  # Each right before its descendants.
  users @1 :List(Metrics.UserUse);
  preemption @2 :List(Views.PreemptionTotal);
}
