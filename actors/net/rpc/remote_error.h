#pragma once

#include <kj/exception.h>

#include <optional>
#include <string>
#include <string_view>

namespace heddle::hadoop {

// Hadoop's clients decide what to do by an error's Java class. They retry kRetriable and kStandby,
// and also kIo, for many minutes: bad input must never get one of those.
namespace errors {
inline constexpr std::string_view kYarn = "org.apache.hadoop.yarn.exceptions.YarnException";
inline constexpr std::string_view kApplicationNotFound =
    "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException";
inline constexpr std::string_view kAttemptNotFound =
    "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException";
inline constexpr std::string_view kContainerNotFound =
    "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException";
inline constexpr std::string_view kInvalidResourceRequest =
    "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException";
inline constexpr std::string_view kInvalidLabel =
    "org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException";
inline constexpr std::string_view kInvalidBlacklist =
    "org.apache.hadoop.yarn.exceptions.InvalidResourceBlacklistRequestException";
inline constexpr std::string_view kInvalidRelease =
    "org.apache.hadoop.yarn.exceptions.InvalidContainerReleaseException";
inline constexpr std::string_view kMasterNotRegistered =
    "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException";
inline constexpr std::string_view kInvalidMasterRequest =
    "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException";
inline constexpr std::string_view kNodeNotReady =
    "org.apache.hadoop.yarn.exceptions.NMNotYetReadyException";
inline constexpr std::string_view kInvalidContainer =
    "org.apache.hadoop.yarn.exceptions.InvalidContainerException";
inline constexpr std::string_view kInvalidService =
    "org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException";
inline constexpr std::string_view kAccessControl =
    "org.apache.hadoop.security.AccessControlException";
inline constexpr std::string_view kAuthorization =
    "org.apache.hadoop.security.authorize.AuthorizationException";
inline constexpr std::string_view kInvalidToken =
    "org.apache.hadoop.security.token.SecretManager$InvalidToken";
inline constexpr std::string_view kSasl = "javax.security.sasl.SaslException";
inline constexpr std::string_view kRetriable = "org.apache.hadoop.ipc.RetriableException";
inline constexpr std::string_view kStandby = "org.apache.hadoop.ipc.StandbyException";
inline constexpr std::string_view kServiceFailed = "org.apache.hadoop.ha.ServiceFailedException";
inline constexpr std::string_view kRpcServer = "org.apache.hadoop.ipc.RpcServerException";
inline constexpr std::string_view kNoSuchMethod = "org.apache.hadoop.ipc.RpcNoSuchMethodException";
inline constexpr std::string_view kNoSuchProtocol =
    "org.apache.hadoop.ipc.RpcNoSuchProtocolException";
inline constexpr std::string_view kVersionMismatch = "org.apache.hadoop.ipc.RPC$VersionMismatch";
inline constexpr std::string_view kIo = "java.io.IOException";
}  // namespace errors

// The class that a manager's port sends instead of `java_class`, so that clients react alike with
// and without HA. With HA, a client repeats a call only once after kRetriable, and fails over for a
// quarter of an hour after any IOException that it does not know. But it always retries after
// kStandby, and always stops at kYarn.
std::string_view error_for_manager_client(std::string_view java_class);

struct RemoteError {
  std::string java_class;
  std::string message;

  bool is_retriable() const {
    return java_class == errors::kRetriable || java_class == errors::kStandby;
  }
};

// A Hadoop error, as the failure of a promise.
kj::Exception remote_failure(std::string_view java_class, std::string_view message);
// Throws a remote_failure(). Call it in a handler, or in anything chained to a handler's promise.
[[noreturn]] void refuse(std::string_view java_class, std::string_view message);
// None for any other failure, such as a broken connection.
std::optional<RemoteError> remote_error_of(const kj::Exception& failure);

// Calls `check`, and gives the error with which it refuses, if it does.
template <class Check>
std::optional<RemoteError> refusal_from(Check check) {
  try {
    check();
    return std::nullopt;
  } catch (const kj::Exception& failure) {
    if (auto error = remote_error_of(failure)) return error;
    throw;
  }
}

}  // namespace heddle::hadoop
