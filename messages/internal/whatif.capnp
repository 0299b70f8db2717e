@0xcecb8a2fcc6d567b;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";

# Between the scheduler, the planner and the trace recorder. None of this leaves the process.

struct SnapshotWanted {
  # The scheduler may ignore it, if it has given one lately.
}

struct SnapshotLeft {
  # It waits in the SnapshotSlot.
}

struct RunJournal {
  # What has become of containers since the last journal. Answered with a JournalTaken.
  struct Kind {
    id @0 :Values.ApplicationId;
    user @1 :Text;
    queue @2 :Text;
    size @3 :List(Int64);
    label @4 :Text;
  }
  struct Begun {
    container @0 :UInt64;
    kind @1 :UInt32;  # A position in `kinds`.
    askedAt @2 :Int64;
    grantedAt @3 :Int64;
  }
  struct Used {
    container @0 :UInt64;
    memoryMb @1 :Int64;
    milliVcores @2 :Int64;
  }
  struct Ended {
    container @0 :UInt64;
    at @1 :Int64;
  }
  sequence @0 :UInt64;
  afterGap @1 :Bool;  # Some entries before these were dropped.
  kinds @2 :List(Kind);
  begun @3 :List(Begun);
  used @4 :List(Used);
  cutShort @5 :List(UInt64);
  ended @6 :List(Ended);
}

struct JournalTaken {
  # A recorder also sends one when it starts.
  sequence @0 :UInt64;
  recorder @1 :UInt32;  # Its incarnation.
}

struct RunEvicted {
  # From an application: the scheduler does not learn why a container ended.
  container @0 :UInt64;
}
