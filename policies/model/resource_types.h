#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policies/model/resources.h"

namespace heddle {

inline constexpr std::string_view kMemoryName = "memory-mb";
inline constexpr std::string_view kVcoresName = "vcores";
inline constexpr std::string_view kGpuName = "yarn.io/gpu";
// The one key that the model names. It is spelt here because the declarations include the model.
inline constexpr std::string_view kResourceTypesKeyName = "yarn.resource-types";

// The form in which resources are typed, stored and sent between processes.
struct NamedAmount {
  std::string type;
  int64_t amount = 0;

  bool operator==(const NamedAmount&) const = default;
};
using NamedResources = std::vector<NamedAmount>;

// Names the resource type at each position of a Resources. Types are only ever added, so a position
// keeps its meaning across a reload.
class ResourceTypes {
 public:
  size_t size() const { return types_.size(); }
  const std::string& name(size_t type) const { return types_[type].name; }
  const std::string& unit(size_t type) const { return types_[type].unit; }
  std::optional<size_t> find(std::string_view name) const;

  // Returns the type's position, old or new. Throws InputError past kMaxResourceTypes.
  size_t declare(std::string_view name, std::string_view unit = "");

  // Throws InputError for an undeclared type, or an amount below 0 or above kMaxAmount.
  Resources dense(const NamedResources& named) const;
  // Leaves undeclared types out.
  Resources dense_of_declared(const NamedResources& named) const;
  // Every declared type, zeros included.
  NamedResources named(const Resources& resources) const;

 private:
  struct Type {
    std::string name;
    std::string unit;
  };
  std::vector<Type> types_{{std::string(kMemoryName), "Mi"}, {std::string(kVcoresName), ""}};
};

// 0 if the type is not in the list.
int64_t amount_of(const NamedResources& resources, std::string_view type);

// "512 MiB", "1.5 GiB"
std::string describe_memory(int64_t mebibytes);
// "4 GiB, 2 vcores, 1 yarn.io/gpu"; custom types of amount 0 are left out.
std::string describe(const NamedResources& resources);

}  // namespace heddle
