@0xc2bbc83a5ebb64e9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("heddle::wire");

# How the store is laid out; see docs/internals/recovery.md. Fields are only ever added.

# Rewritten by each commit, so that a record that is lost, added or out of date is noticed.
struct StoreSeal {
  sum @0 :UInt64;  # Of the checksums of all the other records.
}

# The rest is for ZooKeeper.

struct LogHead {
  format @0 :UInt32;
  # The pieces from `first` up to `next`, joined, are LogBatches. Each follows its length and its
  # CRC-32, in four bytes apiece with the lowest first.
  first @1 :UInt64;
  next @2 :UInt64;
  logChecksum @3 :UInt32;  # The CRC-32 of those pieces, joined. From format 2.
}

struct LogBatch {
  changes @0 :List(Change);

  struct Change {
    key @0 :Text;
    value @1 :Data;  # Null: erase every key that begins so.
  }
}
