#include "actors/net/rpc/remote_error.h"

namespace heddle::hadoop {
namespace {

// A promise keeps only a kj::Exception. A Hadoop error is one with a context from this origin,
// which holds its class.
constexpr const char* kRemoteOrigin = "(Hadoop RPC)";

kj::String to_kj_string(std::string_view text) { return kj::heapString(text.data(), text.size()); }
std::string to_std_string(kj::StringPtr text) { return {text.begin(), text.size()}; }

}  // namespace

std::string_view error_for_manager_client(std::string_view java_class) {
  if (java_class == errors::kRetriable) return errors::kStandby;
  const bool is_beyond_retrying = java_class == errors::kRpcServer ||
                                  java_class == errors::kNoSuchProtocol ||
                                  java_class == errors::kVersionMismatch;
  return is_beyond_retrying ? errors::kYarn : java_class;
}

kj::Exception remote_failure(std::string_view java_class, std::string_view message) {
  kj::Exception failure(kj::Exception::Type::FAILED, __FILE__, __LINE__, to_kj_string(message));
  failure.wrapContext(kRemoteOrigin, 0, to_kj_string(java_class));
  return failure;
}

void refuse(std::string_view java_class, std::string_view message) {
  kj::throwFatalException(remote_failure(java_class, message));
}

std::optional<RemoteError> remote_error_of(const kj::Exception& failure) {
  KJ_IF_MAYBE (context, failure.getContext()) {
    if (std::string_view(context->file) == kRemoteOrigin) {
      return RemoteError{to_std_string(context->description),
                         to_std_string(failure.getDescription())};
    }
  }
  return std::nullopt;
}

}  // namespace heddle::hadoop
