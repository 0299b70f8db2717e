@0xa53f463825a4a8b4;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# The connection between an agent and the manager, which carries the messages of agent.capnp.

interface LinkGate {
  # What the manager's agent address offers. This call stays the same in every version.
  join @0 (version :UInt32, node :Text, process :UInt64, inbox :LinkInbox)
       -> (refusal :Text, inbox :LinkInbox, clusterId :UInt64, epoch :UInt64);
  # `process` is random, and tells an agent that reconnects from another under the same name.
  # A standby answers only to refuse, or once it leads. `clusterId` and `epoch` are those of the
  # leader's Welcome, and 0 from a standby or a manager that knows of no failover.
}

interface LinkInbox {
  deliver @0 (batch :List(Envelope));
  # One call at a time in each direction. An empty batch asks for a sign of life.
}

struct Envelope {
  type @0 :UInt64;
  body @1 :Data;
}
