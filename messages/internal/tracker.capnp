@0xd183e6e16deb3f70;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Keys = import "../link/keys.capnp";

# Between the gateway and the actor of a stock NodeManager. None of this leaves the process.

struct StockContainerId {
  # The number alone is not unique: YARN's own containers may be on the node too.
  clusterTimestamp @0 :UInt64;
  sequence @1 :UInt32;
  attempt @2 :UInt32;
  number @3 :UInt64;
}

struct StockContainer {
  id :group {  # A StockContainerId, without the cost of a pointer.
    clusterTimestamp @0 :UInt64;
    sequence @8 :UInt32;
    attempt @9 :UInt32;
    number @10 :UInt64;
  }
  size @1 :List(Int64);  # By the position of each type.
  finished @2 :Bool;
  exitStatus @3 :Int32;
  diagnostics @4 :Text;
  # In a registration only.
  priority @5 :Int32;
  label @6 :Text;
  createdAt @7 :Int64;
}

struct StockHealth {
  healthy @0 :Bool = true;
  report @1 :Text;
  reportedAt @2 :Int64;
}

struct StockRegistration {
  # -> StockAnswer
  httpAddress @0 :Text;
  version @1 :Text;
  capacity @2 :List(Values.Amount);
  labels @3 :List(Text);  # Null if it has no provider of labels.
  containers @4 :List(StockContainer);  # With the finished ones that it was not told to forget.
  applications @5 :List(Values.ApplicationId);  # Those that it keeps files for.
}

struct StockHeartbeat {
  # -> StockAnswer
  responseId @0 :Int32;  # Of the last answer that it got.
  containers @1 :List(StockContainer);  # Every live one, and each finished one once.
  health @2 :StockHealth;
  usedMemoryMb @3 :Int64;
  usedMilliVcores @7 :Int64;
  labels @4 :List(Text);  # Null if they have not changed.
  containerKeyId @5 :Int32;
  nodeKeyId @6 :Int32;
}

struct StockFarewell {
  # -> StockAnswer
}

struct StockAnswer {
  enum Action {
    normal @0;
    resync @1;
    shutDown @2;
  }
  action @0 :Action;
  diagnostics @1 :Text;
  responseId @2 :Int32;
  containerKey @3 :Keys.MasterKey;  # Null if the node has the right one.
  nodeKey @4 :Keys.MasterKey;
  labelsAccepted @5 :Bool;
  capacity @6 :List(Values.Amount);  # Null unless an administrator has changed it.
  stop @7 :List(StockContainerId);
  forget @8 :List(StockContainerId);
  endedApplications @9 :List(Values.ApplicationId);
  heartbeatMicros @10 :Int64;  # How long it is to wait before its next heartbeat.
  signals @11 :List(StockSignal);
}

struct StockSignal {
  container @0 :StockContainerId;
  command @1 :Values.SignalCommand;
}

struct SessionSilent {
  # To the actor of a node whose session has heard nothing for too long.
}

# Between that actor and the launcher of masters, which takes a Launch of one container.

struct LaunchOutcome {
  container @0 :UInt64;
  failure @1 :Text;  # Null if the node took it.
  retriable @2 :Bool;
}

# Between that actor and the one that watches YARN's applications after a swap.

struct ForeignUse {
  # Answered with an ApplicationEnded for each idle one that runs on no other node either.
  running @0 :List(Values.ApplicationId);
  idle @1 :List(Values.ApplicationId);
}
