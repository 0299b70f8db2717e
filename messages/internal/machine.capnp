@0xe4b1c7a95d02f368;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Agent = import "../link/agent.capnp";
using Keys = import "../link/keys.capnp";

# What an agent's actors, their machine and the container protocol say to each other, inside one
# process.

struct StopRequest {
  # How a container is reported if stopping it is what ends it.
  exitStatus @0 :Int32;
  diagnostics @1 :Text;
  evicted @2 :Bool;
  atOnce @3 :Bool;  # No SIGTERM first.
}

struct ContainerRecord {
  # Kept on disk, so fields are only ever added. The machine repeats it until it is acknowledged.
  status @0 :Agent.ContainerStatus;
  gpus @1 :List(UInt32);
  stopRequest @2 :StopRequest;  # Null unless it is being stopped.
  version @3 :UInt64;   # Grows with each change.
  # A Hadoop container's, until its program starts: a master does not repeat a start.
  launch @4 :Agent.Launch;
  nodeKey @5 :Keys.MasterKey;  # That of the token with which its master started it. May be null.
}

struct ManagerMet {
  # To the machine, which sends it back once it is on disk. A change of cluster clears the
  # forgotten ids.
  clusterId @0 :UInt64;
  epoch @1 :UInt64;
}

# To the machine, beside Promote, Forget, ReadLogs, Signal and ApplicationEnded.

struct GetMachineState {}  # -> MachineState

struct AdmitContainer {
  record @0 :ContainerRecord;  # With a stop request, it is recorded as ended.
}

struct GiveGpus {
  container @0 :UInt64;
  gpus @1 :List(UInt32);
}

struct DescribeContainer {
  # -> ContainerRecord, which says `finished` if there is none.
  container @0 :UInt64;
  application @1 :Values.ApplicationId;
  attempt @2 :UInt32;
}

struct AcknowledgeRecord {
  container @0 :UInt64;
  version @1 :UInt64;
}

struct EndContainer {
  container @0 :UInt64;
  stopRequest @1 :StopRequest;
}

struct UploadAllLogs {}  # The node is leaving, so no application's end is to be waited for.

struct MeasureMachine {}  # -> MachineSample

# From the machine, beside Logs, LogStatuses and LocalizationProgress.

struct Service {
  name @0 :Text;
  metadata @1 :Data;  # For masters.
}

struct MachineOffer {
  # What it can do beyond running programs. Repeated, as nothing acknowledges it.
  services @0 :List(Service);
  runsImages @1 :Bool;
  gpus @2 :List(UInt32);  # The sound ones. Null unless GPUs are detected.
  notices @3 :List(Text);
  version @4 :UInt64;  # Grows with each change.
  holdsLogs @5 :Bool;  # That are yet to be uploaded.
}

struct MachineState {
  instance @0 :UInt64;
  manager @1 :ManagerMet;  # Null until one has been saved.
  containers @2 :List(ContainerRecord);
  forgotten @3 :List(UInt64);
  applications @4 :List(Values.ApplicationId);  # Those that it keeps files for.
}

struct MachineSample {
  containers @0 :List(Agent.ContainerUsage);  # Right now, not peaks.
  underPressure @1 :Bool;
  shortfallMb @2 :Int64;  # What the machine as a whole must get back to be safe.
}

struct IdleApplications {
  # For the next Report.
  applications @0 :List(Values.ApplicationId);
}

# From the container protocol, which has checked the tokens. Each gets a ContainerAnswer.

struct StartContainer {
  launch @0 :Agent.Launch;  # Of one container.
  managerId @1 :UInt64;
  nodeKey @2 :Keys.MasterKey;
}

struct InspectContainer {
  container @0 :UInt64;
  application @1 :Values.ApplicationId;  # The caller's.
  stop @2 :Bool;
  signal @3 :Agent.Signal;  # To send it. May be null.
}

# To the container protocol.

struct ContainerAnswer {
  enum Outcome {
    done @0;
    notReady @1;
    otherManager @2;
    usedBefore @3;  # It has been started or stopped already.
    applicationEnded @4;
    unknown @5;
    forgotten @6;
    otherApplication @7;
  }
  outcome @0 :Outcome;
  status @1 :Agent.ContainerStatus;  # If an InspectContainer is done.
  services @2 :List(Service);         # In answer to a StartContainer.
}

struct AcceptedKeys {
  struct Kept {
    application @0 :Values.ApplicationId;
    key @1 :Keys.MasterKey;
  }
  current @0 :Agent.NodeKeys;
  kept @1 :List(Kept);  # Node keys that an application's master may go on using, however old.
}
