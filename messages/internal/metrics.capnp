@0xec02f77823c790e9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";
using Client = import "../public/client.capnp";

# Between the gateway and the metrics actor.

struct Scrape {
  # Answered with an Exposition.
}

struct Exposition {
  text @0 :Text;  # Prometheus's text format.
}

struct OverviewWanted {
  # Answered with an Overview, or with a Reply's refusal.
}

struct Overview {
  queues @0 :List(Client.QueueReport);  # Each right before its descendants.
  nodes @1 :List(Client.NodeReport);
  # How many are in each ApplicationState, by its number. Those that the history has dropped since
  # the metrics actor started still count.
  applications @2 :List(Int64);
  users @3 :List(UserUse);  # By queue, then user.
}

struct UserUse {
  # Of one user's live applications in one leaf.
  queue @0 :Text;
  user @1 :Text;
  held @2 :List(Values.Amount);
  activeApplications @3 :Int64;
  pendingApplications @4 :Int64;  # They are accepted, and hold nothing yet.
}
