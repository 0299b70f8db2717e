@0xc2bbc83a5ebb64e9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# How the store lies in ZooKeeper; see docs/architecture.md. Fields are only ever added.

struct LogHead {
  # Its znode's version fences every write.
  format @0 :UInt32;
  writer @1 :Int64;  # The leader's session.
  # The pieces from `first` up to `next`, joined, are LogBatches, each after its length in 8 bytes.
  first @2 :UInt64;
  next @3 :UInt64;
}

struct LogBatch {
  changes @0 :List(Change);

  struct Change {
    key @0 :Text;
    value @1 :Data;  # Null: erase every key that begins so.
  }
}
