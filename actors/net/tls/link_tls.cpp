#include "actors/net/tls/link_tls.h"

#include <fmt/core.h>
#include <kj/compat/tls.h>
#include <kj/vector.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "actors/net/sockets/endpoint.h"
#include "actors/net/sockets/gathering_stream.h"
#include "actors/net/sockets/io_threads.h"
#include "actors/net/sockets/streams.h"
#include "actors/net/tls/certificate.h"
#include "actors/runtime/host.h"
#include "policies/config/files/properties.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/config/site/host_names.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

constexpr auto kExpiryNotice = std::chrono::days(30);
constexpr const char* kRenewal = "check the clock, or renew it with `heddle certificates --renew`";
constexpr const char* kOneAuthority =
    "give every machine its folder from the same `heddle certificates --dir`";

struct TlsFault {
  std::string_view openssl_says;
  std::string_view cause;
  std::string remedy;
};

// KJ keeps OpenSSL's error codes to itself and passes on only their text, so that is read here, and
// nowhere else. An alert is the peer's verdict on our certificate. The first match counts.
const auto kTlsFaults = std::to_array<TlsFault>(
    {{"alert certificate expired", "it finds this machine's certificate expired", kRenewal},
     {"alert bad certificate", "it finds this machine's certificate not yet valid", kRenewal},
     {"alert unknown ca", "it does not trust this machine's authority", kOneAuthority},
     {"certificate has expired", "its certificate has expired", kRenewal},
     {"not yet valid", "its certificate is not yet valid", kRenewal},
     {"ostname mismatch", "its certificate is for another host",
      "make one for the name by which agents reach it, with `heddle certificates --manager`"},
     {"certificate purpose", "its certificate is not a manager's", "check the address"},
     {"is not trusted", "its certificate is of another authority", kOneAuthority},
     {"certificate verify failed",
      "its certificate has expired, is of another authority, or is not a node's",
      "the agent's log says which"},
     {"did not return a certificate", "it has no certificate",
      fmt::format("set {} there", keys::kTlsFolder)}});

kj::Exception explained(const kj::Exception& failure, std::string_view otherwise) {
  const std::string_view description = failure.getDescription().cStr();
  for (const auto& [openssl_says, cause, remedy] : kTlsFaults) {
    if (description.find(openssl_says) == description.npos) continue;
    return connection_failure(fmt::format("{}; {}", cause, remedy));
  }
  return connection_failure(std::string(otherwise));
}

// In TLS 1.3 a client learns only at its first read that its certificate was refused.
class SecuredStream final : public ForwardingStream {
 public:
  using ForwardingStream::ForwardingStream;

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    return kj::evalNow([&] { return ForwardingStream::tryRead(buffer, least, most); })
        .then([](size_t count) { return count; },
              [](kj::Exception&& failure) -> size_t {
                kj::throwFatalException(explained(failure, "it hung up"));
              });
  }

  // Frames show where they end, and KJ would print an error for each farewell that finds no peer.
  void shutdownWrite() override {}
};

kj::AuthenticatedStream as_unknown(kj::Own<kj::AsyncIoStream> socket) {
  return {kj::mv(socket), kj::UnknownPeerIdentity::newInstance()};
}

std::string host_certified_as(LinkRole role, kj::AuthenticatedStream& peer) {
  const kj::String name = kj::downcast<kj::TlsPeerIdentity>(*peer.peerIdentity).getCommonName();
  const auto holder = CertificateHolder::parse({name.begin(), name.size()});
  if (holder && holder->role == role) return holder->host;
  kj::throwFatalException(connection_failure(fmt::format(
      "its certificate is not a {}'s; make one with `heddle certificates`", name_of(role))));
}

// One daemon's files, which agree with each other.
struct LinkFiles {
  LinkFiles(const std::filesystem::path& folder, LinkRole role) try
      : authorities(Certificate::read_all(certificate_file(folder, LinkRole::authority))),
        own(Certificate::read_all(certificate_file(folder, role)).front()),
        key(PrivateKey::read(key_file(folder, role))) {
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}; {} must name a copy of this machine's folder from `heddle certificates --{} HOST`, "
        "which this account can read",
        error.what(), keys::kTlsFolder, name_of(role)));
  }

  std::vector<Certificate> authorities;
  Certificate own;
  PrivateKey key;
};

void require_holder(const Certificate& own, const std::string& file, LinkRole role,
                    const std::string& host) {
  const auto holder = own.holder();
  if (holder && holder->role == role && (host.empty() || holder->host == host)) return;
  throw InputError(fmt::format(
      "{0} is for {1}, and this is the {2}{3}; use the folder from `heddle certificates --{2} {4}`",
      file, holder ? "the " + holder->common_name() : "something else", name_of(role),
      host.empty() ? "" : " " + host, host.empty() ? "HOST" : host));
}

// KJ has no option for any of this, so it is set on the SSL_CTX that is its context's first member.
void make_links_cheap(kj::TlsContext& context) {
  static_assert(std::is_standard_layout_v<kj::TlsContext>);
  auto* const openssl = static_cast<SSL_CTX*>(*reinterpret_cast<void**>(&context));
  // An idle link needs no buffers, and the peer has the authority's certificate already.
  SSL_CTX_set_mode(openssl, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // No session is ever resumed.
  SSL_CTX_set_num_tickets(openssl, 0);
  SSL_CTX_set_session_cache_mode(openssl, SSL_SESS_CACHE_OFF);
}

}  // namespace

struct LinkTls::Parts {
  Parts(kj::TlsContext::Options& options, std::string first_to_expire, Time expiry)
      : context(options), first_to_expire(std::move(first_to_expire)), expiry(expiry) {
    make_links_cheap(context);
  }

  kj::TlsContext context;
  const std::string first_to_expire;
  const Time expiry;
};

LinkTls::LinkTls(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

LinkTls::~LinkTls() = default;

std::shared_ptr<LinkTls> LinkTls::for_manager(const Properties& site) {
  return load(site, LinkRole::manager, "");
}

std::shared_ptr<LinkTls> LinkTls::for_node(const Properties& site, std::string_view node) {
  return load(site, LinkRole::node, comparable_host(parse_endpoint(node, 0).value().host));
}

std::shared_ptr<LinkTls> LinkTls::load(const Properties& site, LinkRole role,
                                       const std::string& host) {
  const auto folder = site.get_if_set(keys::kTlsFolder);
  if (!folder) return nullptr;
  const LinkFiles files(*folder, role);
  const std::string own_file = certificate_file(*folder, role);
  const std::string authority_file = certificate_file(*folder, LinkRole::authority);
  require_holder(files.own, own_file, role, host);
  if (!files.own.belongs_to(files.key)) {
    throw InputError(fmt::format("{} is not the key of {}; copy this machine's folder again",
                                 key_file(*folder, role).string(), own_file));
  }
  const auto issuer = std::ranges::find_if(
      files.authorities, [&](const Certificate& each) { return files.own.is_signed_by(each); });
  if (issuer == files.authorities.end()) {
    throw InputError(fmt::format("{} is of another authority than {}; {}", own_file, authority_file,
                                 kOneAuthority));
  }
  for (const auto& [file, each] : {std::pair(own_file, files.own), {authority_file, *issuer}}) {
    const auto fault = each.untimeliness();
    if (fault) throw InputError(fmt::format("{} {}; {}", file, *fault, kRenewal));
  }

  kj::Vector<kj::TlsCertificate> trusted;
  for (const Certificate& each : files.authorities) trusted.add(kj::StringPtr(each.pem().c_str()));
  const kj::TlsKeypair pair{kj::TlsPrivateKey(kj::StringPtr(files.key.pem().c_str())),
                            kj::TlsCertificate(kj::StringPtr(files.own.pem().c_str()))};
  kj::TlsContext::Options options;
  options.useSystemTrustStore = false;
  options.verifyClients = role == LinkRole::manager;
  options.trustedCertificates = trusted.asPtr();
  options.minVersion = kj::TlsVersion::TLS_1_2;
  options.defaultKeypair = pair;
  const Time expiry = std::min(files.own.expires_at(), issuer->expires_at());
  return std::shared_ptr<LinkTls>(new LinkTls(std::make_unique<Parts>(
      options, expiry == files.own.expires_at() ? own_file : authority_file, expiry)));
}

kj::Promise<LinkTls::Certified> LinkTls::accept(kj::Own<kj::AsyncIoStream> socket) {
  return kj::evalNow([&] { return parts_->context.wrapServer(as_unknown(kj::mv(socket))); })
      .then(
          [](kj::AuthenticatedStream peer) {
            std::string host = host_certified_as(LinkRole::node, peer);
            return Certified{kj::heap<SecuredStream>(gathering(kj::mv(peer.stream))),
                             std::move(host)};
          },
          [](kj::Exception&& failure) -> Certified {
            kj::throwFatalException(explained(failure, "it broke off the TLS handshake"));
          });
}

kj::Promise<kj::Own<kj::AsyncIoStream>> LinkTls::connect(kj::Own<kj::AsyncIoStream> socket,
                                                         const std::string& host) {
  using Stream = kj::Own<kj::AsyncIoStream>;
  return kj::evalNow([&] {
           return parts_->context.wrapClient(as_unknown(kj::mv(socket)),
                                             comparable_host(host).c_str());
         })
      .then(
          [](kj::AuthenticatedStream peer) -> Stream {
            host_certified_as(LinkRole::manager, peer);
            return kj::heap<SecuredStream>(gathering(kj::mv(peer.stream)));
          },
          [](kj::Exception&& failure) -> Stream {
            kj::throwFatalException(explained(
                failure, fmt::format("it broke off the TLS handshake; it is busy, or lacks {}",
                                     keys::kTlsFolder)));
          });
}

void LinkTls::warn_of_expiry(Host& host) const {
  if (parts_->expiry - host.now() >= kExpiryNotice) return;
  host.log(LogLevel::warning,
           fmt::format("{} expires on {}, and no link can be made after that; renew it with "
                       "`heddle certificates --renew`",
                       parts_->first_to_expire, day_of(parts_->expiry)));
}

std::string plain_link_refusal(const std::string& peer) {
  return fmt::format(
      "a link without TLS is for loopback only, and the other end is at {}; make certificates with "
      "`heddle certificates`, and set {} on the managers and the agents",
      peer, keys::kTlsFolder);
}

}  // namespace heddle
