#include "actors/agent/localization/libarchive.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

namespace heddle {
namespace {

void* loaded_or_throw(void* address) {
  if (address != nullptr) return address;
  throw std::runtime_error(fmt::format("the node cannot load libarchive ({})", dlerror()));
}

void* libarchive_handle() {
  static void* const kHandle = loaded_or_throw(dlopen("libarchive.so.13", RTLD_NOW));
  return kHandle;
}

}  // namespace

Libarchive::Symbol::Symbol(const char* name)
    : address(loaded_or_throw(dlsym(libarchive_handle(), name))) {}

const Libarchive& libarchive() {
  static const Libarchive kFunctions;
  return kFunctions;
}

}  // namespace heddle
