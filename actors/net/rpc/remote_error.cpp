#include "actors/net/rpc/remote_error.h"

#include <fmt/core.h>

namespace heddle::hadoop {
namespace {

// A promise keeps only a kj::Exception, so these are told from others by where they claim to be
// from.
constexpr const char* kRemoteOrigin = "(Hadoop RPC)";
constexpr std::string_view kAfterClass = ": ";

}  // namespace

std::string_view error_for_manager_client(std::string_view java_class) {
  if (java_class == errors::kRetriable) return errors::kStandby;
  const bool is_beyond_retrying = java_class == errors::kRpcServer ||
                                  java_class == errors::kNoSuchProtocol ||
                                  java_class == errors::kVersionMismatch;
  return is_beyond_retrying ? errors::kYarn : java_class;
}

kj::Exception remote_failure(std::string_view java_class, std::string_view message) {
  const std::string text = fmt::format("{}{}{}", java_class, kAfterClass, message);
  return {kj::Exception::Type::FAILED, kRemoteOrigin, 0, kj::heapString(text.data(), text.size())};
}

void refuse(std::string_view java_class, std::string_view message) {
  kj::throwFatalException(remote_failure(java_class, message));
}

std::optional<RemoteError> remote_error_of(const kj::Exception& failure) {
  if (std::string_view(failure.getFile()) != kRemoteOrigin) return std::nullopt;
  const std::string_view text(failure.getDescription().begin(), failure.getDescription().size());
  const size_t end = text.find(kAfterClass);
  return RemoteError{std::string(text.substr(0, end)),
                     std::string(text.substr(end + kAfterClass.size()))};
}

}  // namespace heddle::hadoop
