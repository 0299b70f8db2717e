@0xd282c400ebc78140;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# Between a host, or its link, and an actor.

struct Tick {
  # An actor's own timer.
}

struct LinkUp {
  # From here until LinkDown, messages cross in order and none is lost.
}

struct LinkDown {
  # Until LinkUp, whatever is sent to the link is discarded.
}
