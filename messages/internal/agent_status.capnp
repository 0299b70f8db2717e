@0xb128741600770055;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Agent = import "../link/agent.capnp";

# Between an agent and its web address, inside one process.

struct GetAgentStatus {
  # -> AgentStatus
  withContainers @0 :Bool;
}

struct AgentStatus {
  struct Load {
    starting @0 :Int64;
    running @1 :Int64;
    allocated @2 :List(Values.Amount);
  }
  struct Ended {
    outcome @0 :Text;
    count @1 :Int64;
  }
  registered @0 :Bool;
  healthReport @1 :Text;  # Empty if it is well.
  capacity @2 :List(Values.Amount);
  guaranteed @3 :Load;
  opportunistic @4 :Load;
  usage @5 :Agent.NodeUsage;
  # Since the actor started.
  registrations @6 :Int64;
  started @7 :Int64;
  ended @8 :List(Ended);
  containers @9 :List(Agent.ContainerStatus);
}
