#include "tests/actors/agent/hadoop_node.h"

#include <sys/stat.h>

#include <fstream>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/localization/hadoop_folders.h"
#include "actors/net/rpc/records.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/exit_status.h"

namespace heddle {
namespace {

// The agent removes folders meanwhile, which would end one of the library's walks.
void find_below(const std::filesystem::path& folder, const std::string& prefix,
                std::vector<std::filesystem::path>& found) {
  for (const std::string& name : names_in(folder)) {
    if (name.starts_with(prefix)) found.push_back(folder / name);
    find_below(folder / name, prefix, found);
  }
}

}  // namespace

HadoopNode::HadoopNode() {
  chmod(folder.path.c_str(), 0755);
  machine_settings.local_folders.push_back(folder.path / "more-local");
  machine_settings.hadoop.inherited = {{"PATH", "/usr/bin:/bin"}};
  machine_settings.bridge = {.command = HEDDLE_FAR_BRIDGE, .jar = HEDDLE_FAR_BRIDGE};
}

HadoopNode::Context HadoopNode::running(const std::string& script) {
  Context context;
  context.add_command("sh -e " + write("script-" + std::to_string(++scripts_), script).string());
  context.add_command("1> <LOG_DIR>/stdout 2> <LOG_DIR>/stderr");
  return context;
}

std::string HadoopNode::until_gate() const {
  return "n=0; until [ -e " + (folder.path / "gate").string() +
         " ] || [ $((n += 1)) -gt 2400 ]; do sleep 0.05; done\n";
}

HadoopNode::Path HadoopNode::write(const std::string& name, const std::string& content) const {
  const Path path = folder.path / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << content;
  chmod(path.c_str(), 0755);
  return path;
}

HadoopNode::Resource& HadoopNode::add(Context& context, const std::string& link, const Path& source,
                                      Resource::Type type, Resource::Visibility visibility) {
  struct stat status{};
  stat(source.c_str(), &status);
  auto& named = *context.add_resources();
  named.set_name(link);
  Resource& resource = *named.mutable_resource();
  resource.mutable_url()->set_scheme("file");
  resource.mutable_url()->set_port(-1);
  resource.mutable_url()->set_path(source);
  resource.set_modified_at(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
  resource.set_type(type);
  resource.set_visibility(visibility);
  return resource;
}

uint64_t HadoopNode::start(const Context& context, const Owner& owner) {
  const NamedResources size{{"memory-mb", 1024}, {"vcores", 1}};
  tell(Message::make<wire::Launch>([&](wire::Launch::Builder launch) {
    launch.setUser(owner.user);
    launch.setHadoopContext(hadoop::as_data(context.SerializeAsString()));
    auto assignment = launch.initContainers(1)[0];
    assignment.setContainer(++last_id_);
    assignment.setAttempt(owner.attempt);
    to_wire(owner.application, assignment.initApplication());
    to_wire(size, assignment.initResources(size.size()));
  }));
  return last_id_;
}

std::string HadoopNode::output_of(uint64_t id) {
  EXPECT_EQ(outcome(id).exit_status, 0) << outcome(id).diagnostics;
  return log(id).text;
}

std::string HadoopNode::failure_of(const Context& context) {
  const ContainerRecord ended = outcome(start(context));
  EXPECT_EQ(ended.exit_status, exit_status::kLaunchFailed);
  return ended.diagnostics;
}

void HadoopNode::wait_until_running(uint64_t id) {
  ASSERT_TRUE(eventually([&] { return heard().running(id); })) << heard().status[id].diagnostics;
}

void HadoopNode::end_application(ApplicationId application) {
  tell(application_ended_order(application));
}

std::vector<HadoopNode::Path> HadoopNode::kept(const std::string& prefix) const {
  std::vector<Path> found;
  for (const Path& local : machine_settings.local_folders) find_below(local, prefix, found);
  return found;
}

}  // namespace heddle
