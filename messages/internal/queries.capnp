@0xfb51135d285d3c89;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Client = import "../public/client.capnp";
using Metrics = import "metrics.capnp";
using Views = import "views.capnp";

# What /api/v1 asks of the metrics actor. None of this leaves the process.

struct Query {
  # Answered with a Findings, or with a Reply's refusal.
  union {
    cluster @0 :Void;
    history @1 :Int64;  # Of this many seconds.
    queues @2 :Void;
    applications @3 :Selection;
    nodes @4 :Selection;
    node @5 :Text;  # -> nodes, with one or none.
    events @6 :Selection;
  }
}

struct Selection {
  # What is empty lets everything through.
  words @0 :List(Text);  # In lower case. Each must occur in the item's names or text.
  states @1 :List(UInt16);
  kinds @2 :List(Text);
  queue @3 :Text;  # Its descendants too.
  user @4 :Text;
  label @5 :Text;  # Null: any. Empty: none.
  sort @6 :SortKey;
  descending @7 :Bool;
  resource @8 :Text;  # For the keys that are amounts.
  offset @9 :UInt32;
  limit @10 :UInt32;
}

enum SortKey {
  natural @0;  # Applications by id, nodes by name, events by time.
  name @1;
  user @2;
  queue @3;
  state @4;
  submitted @5;
  held @6;
  pending @7;
  preempted @8;
  rack @9;
  label @10;
  capacity @11;
  containers @12;
  # As shares of the node's capacity.
  guaranteed @13;
  opportunistic @14;
  measured @15;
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
  # How many are in each state, by its number.
  nodes @1 :List(Int64);
  applications @2 :List(Int64);
  labels @3 :List(Text);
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
