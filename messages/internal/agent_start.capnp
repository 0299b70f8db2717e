@0xbcbde6f65fe5b5a1;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

struct AgentStart {
  # From `heddle agent` to the program that it becomes.

  folder @0 :Text;
  site @1 :List(Property);
  warnings @2 :List(Text);

  struct Property {
    key @0 :Text;
    value @1 :Text;
    file @2 :Text;  # Null if it was written in none.
    line @3 :Int64;
  }
}
