@0xc2bbc83a5ebb64e9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# How the store lies in ZooKeeper; see docs/architecture.md. Fields are only ever added.

struct LogHead {
  format @0 :UInt32;
  # The pieces from `first` up to `next`, joined, are LogBatches. Each follows its length and its
  # CRC-32, in four bytes apiece with the lowest first.
  first @1 :UInt64;
  next @2 :UInt64;
}

struct LogBatch {
  changes @0 :List(Change);

  struct Change {
    key @0 :Text;
    value @1 :Data;  # Null: erase every key that begins so.
  }
}
