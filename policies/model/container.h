#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <string>

#include "policies/model/ids.h"
#include "policies/model/resources.h"
#include "policies/model/time.h"

namespace heddle {

// A node's position in the scheduler's tables. It is never given to a node of another name.
enum class NodeId : uint32_t {};
// Chosen by the application.
enum class AskId : uint32_t {};

enum class ExecutionType { guaranteed, opportunistic };

// A size as it was asked for, before it was rounded up. 0: it was not rounded, or nobody knows.
struct UnroundedSize {
  int64_t memory_mb = 0;
  int64_t vcores = 0;

  bool operator==(const UnroundedSize&) const = default;
};

// What the containers of one ask have in common.
struct ContainerSpec {
  Resources size;
  std::string label;  // What the ask named; a shared partition's node may have another.
  int32_t priority = 0;
  bool master = false;
  UnroundedSize unrounded;

  bool operator==(const ContainerSpec&) const = default;
};

// A share of one node that was granted to one application. The ledger, the node and the application
// each keep this record, beside the facts that they alone own.
struct Container {
  ContainerId id;
  ApplicationId application;
  AskId ask{};
  NodeId node{};
  ExecutionType execution = ExecutionType::guaranteed;
  Time granted;
  std::shared_ptr<const ContainerSpec> spec;

  const Resources& size() const { return spec->size; }
  const std::string& label() const { return spec->label; }
  int32_t priority() const { return spec->priority; }
  bool master() const { return spec->master; }
};
static_assert(sizeof(Container) <= 64, "a container should fit one cache line");

// Keeps one copy of each spec for all the containers that have it, and drops those that none has.
class ContainerSpecs {
 public:
  std::shared_ptr<const ContainerSpec> share(const ContainerSpec& spec);
  size_t size() const { return specs_.size(); }

 private:
  using Shared = std::shared_ptr<const ContainerSpec>;
  struct ByValue {
    using is_transparent = void;

    size_t operator()(const ContainerSpec& spec) const;
    size_t operator()(const Shared& spec) const { return (*this)(*spec); }
    bool operator()(const Shared& a, const ContainerSpec& b) const { return *a == b; }
    bool operator()(const Shared& a, const Shared& b) const { return *a == *b; }
  };

  absl::flat_hash_set<Shared, ByValue, ByValue> specs_;
  size_t sweep_at_ = 0;
};

}  // namespace heddle
