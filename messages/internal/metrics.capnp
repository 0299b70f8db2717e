@0xec02f77823c790e9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");
using Values = import "../public/values.capnp";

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
  # What YARN's report on the scheduler has, beside the queues.
  capacity @0 :List(Values.Amount);
  largestNode @1 :List(Values.Amount);  # The most of each type. Null if no node is a member.
  users @2 :List(UserUse);  # By queue, then user.
}

struct UserUse {
  # Of one user's live applications in one leaf.
  queue @0 :Text;
  user @1 :Text;
  held @2 :List(Values.Amount);
  activeApplications @3 :Int64;
  pendingApplications @4 :Int64;  # They are accepted, and hold nothing yet.
}
