@0xd6b2f1c48e7a3905;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# What an agent keeps of an application while it has its logs. Fields are only ever added.

struct LoggedApplication {
  struct Container {
    id @0 :UInt64;
    master @1 :Bool;
    exitStatus @2 :Int32;
  }
  struct RolledPart {
    path @0 :Data;  # CONTAINER/FILE
    end @1 :UInt64;
    checksum @2 :UInt32;
  }
  user @0 :Text;
  viewers @1 :Text;
  modifiers @2 :Text;
  hasMaster @3 :Bool;
  awaitsUpload @4 :Bool;
  credentials @5 :Data;
  aggregation @6 :Data;  # Hadoop's LogAggregationContext, as protobuf.
  containers @7 :List(Container);
  rolled @8 :List(RolledPart);
}
