#include "actors/agent/logs/logged_applications.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/supervisor/small_files.h"
#include "actors/net/rpc/records.h"
#include "actors/runtime/crc32.h"
#include "messages/message.h"
#include "messages/store/logged_application.capnp.h"

namespace heddle {
namespace {

constexpr size_t kChecksumDigits = 8;

std::string checksum_text(std::string_view bytes) { return fmt::format("{:08x}", crc32_of(bytes)); }

void to_wire(const LoggedApplication& application, wire::LoggedApplication::Builder out) {
  out.setUser(application.user);
  out.setViewers(application.viewers);
  out.setModifiers(application.modifiers);
  out.setHasMaster(application.has_master);
  out.setAwaitsUpload(application.awaits_upload);
  out.setCredentials(hadoop::as_data(application.credentials));
  out.setAggregation(hadoop::as_data(application.aggregation));
  auto containers = out.initContainers(application.outcomes.size());
  for (unsigned i = 0; const auto& [id, outcome] : application.outcomes) {
    auto container = containers[i++];
    container.setId(id.value);
    container.setMaster(outcome.master);
    container.setExitStatus(outcome.exit_status);
  }
  auto parts = out.initRolled(application.rolled.size());
  for (unsigned i = 0; const auto& [path, rolled] : application.rolled) {
    auto part = parts[i++];
    part.setPath(hadoop::as_data(path));
    part.setEnd(rolled.end);
    part.setChecksum(rolled.checksum);
  }
}

LoggedApplication from_wire(wire::LoggedApplication::Reader in) {
  LoggedApplication application{.user = std::string(view(in.getUser())),
                                .viewers = std::string(view(in.getViewers())),
                                .modifiers = std::string(view(in.getModifiers())),
                                .has_master = in.getHasMaster(),
                                .awaits_upload = in.getAwaitsUpload(),
                                .credentials = std::string(hadoop::bytes_of(in.getCredentials())),
                                .aggregation = std::string(hadoop::bytes_of(in.getAggregation()))};
  for (const auto container : in.getContainers())
    application.outcomes[{container.getId()}] = {container.getMaster(), container.getExitStatus()};
  for (const auto part : in.getRolled())
    application.rolled[std::string(hadoop::bytes_of(part.getPath()))] = {part.getEnd(),
                                                                         part.getChecksum()};
  return application;
}

}  // namespace

std::vector<ApplicationId> LoggedApplications::list() const {
  std::vector<ApplicationId> ids;
  for (const std::string& name : names_in(folder_)) {
    if (const auto id = parse_application_id(name)) ids.push_back(*id);
  }
  return ids;
}

std::optional<LoggedApplication> LoggedApplications::read(ApplicationId id) const {
  const std::string file = read_small_file(folder_ / to_string(id));
  const std::string_view bytes =
      std::string_view(file).substr(std::min(file.size(), kChecksumDigits));
  if (bytes.empty() || !file.starts_with(checksum_text(bytes))) return std::nullopt;
  const Message message =
      Message::from_bytes(kType<wire::LoggedApplication>,
                          {reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
  return from_wire(message.as<wire::LoggedApplication>());
}

bool LoggedApplications::write(ApplicationId id, const LoggedApplication& application) const {
  const Message message =
      Message::make<wire::LoggedApplication>([&](auto out) { to_wire(application, out); });
  const std::string_view bytes(reinterpret_cast<const char*>(message.bytes().data()),
                               message.bytes().size());
  mkdir(folder_.c_str(), S_IRWXU);
  const std::filesystem::path next = folder_ / "next";
  return (std::ofstream(next) << checksum_text(bytes) << bytes << std::flush).good() &&
         rename(next.c_str(), (folder_ / to_string(id)).c_str()) == 0;
}

void LoggedApplications::remove(ApplicationId id) const {
  unlink((folder_ / to_string(id)).c_str());
}

}  // namespace heddle
