#include <gmock/gmock.h>
#include <sys/stat.h>

#include "actors/agent/containers/inherited_environment.h"
#include "actors/agent/supervisor/small_files.h"
#include "tests/actors/agent/hadoop_node.h"

namespace heddle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

struct HadoopLaunch : HadoopNode {
  static void set(Context& context, const std::string& name, const std::string& value) {
    auto& variable = *context.add_environment();
    variable.set_key(name);
    variable.set_value(value);
  }
};

TEST_F(HadoopLaunch, AContainerHasANodeManagersFoldersVariablesAndCredentials) {
  boot();
  Context context = running(R"(
    echo $CONTAINER_ID $NM_HOST $NM_PORT $USER $LOGNAME $HADOOP_USER_NAME $HOME
    echo ${PWD#*/usercache/} *
    echo $LOCAL_DIRS | tr , '\n' | while read each; do ls -d $each | sed 's,.*/usercache/,,'; done
    stat -c '%a %s' $HADOOP_TOKEN_FILE_LOCATION
    test $LOG_DIRS/stdout -ef /proc/$$/fd/1)");
  context.set_credentials(std::string("HDTS\0\0\0\0\0", 9));  // Padded, as Spark's are.
  set(context, "USER", "root");
  EXPECT_EQ(output_of(start(context, {.attempt = 2})),
            "container_e00_1700000000000_0001_02_000001 a 1 ana ana ana /home/\n"
            "ana/appcache/application_1700000000000_0001/container_e00_1700000000000_0001_02_000001"
            " container_tokens launch_container.sh tmp\n"
            "ana/appcache/application_1700000000000_0001\n"
            "ana/appcache/application_1700000000000_0001\n"
            "600 9\n");
  EXPECT_TRUE(eventually([&] { return kept("container_").empty(); }));
}

TEST_F(HadoopLaunch, TheShellReadsValuesOnceAndTheCommandTwice) {
  machine_settings.hadoop.inherited.emplace_back("TZ", "it's $here");
  machine_settings.hadoop.imposed = {{"FORCED", "$A+site"}};
  machine_settings.hadoop.java_has_modules = true;
  boot();
  Context context;
  set(context, "A", "{{B}}<CPS>${C}");
  set(context, "B", "b$C");
  set(context, "C", "c  \\$B");
  set(context, "LOOP", "${LOOP}x");
  set(context, "PATH", "$PATH<CPS>/mine");
  set(context, "FORCED", "mine");
  // The last is how Spark writes the argument: it's "$5" \ here
  for (const char* word : {"printf '[%s]'", R"(\"\$A\" {{PATH}} $LOOP \"\$TZ\" \"\$FORCED\")",
                           "`echo <ADD_OPENS> | wc -w`", R"('it'\''s \"\$5\" \\ here')"}) {
    context.add_command(word);
  }
  EXPECT_EQ(output_of(start(context)),
            R"([bc  $B:c  $B][/usr/bin:/bin:/mine][x][it's $here][mine:bc  $B:c  $B+site][3])"
            R"([it's "$5" \ here])");
}

TEST_F(HadoopLaunch, AnAdministratorsValuesFollowTheContainersOwnAsOnANodeManager) {
  machine_settings.hadoop.inherited.emplace_back("TZ", "UTC");
  machine_settings.hadoop.imposed = {
      {"JOINED", "/admin"}, {"ALONE", "/admin"},     {"SELF", "/admin:$SELF"},
      {"TZ", "CET"},        {"ZONE", "$TZ,$UNSET,"}, {"MARKS", "{{NM_HOST}}<CPS><LOG_DIR>"},
      {"USER", "root"},     {"WHERE", "$NM_HOST"}};
  machine_settings.hadoop.forced_path = "/forced";
  boot();
  Context context =
      running("printenv JOINED ALONE SELF TZ ZONE USER WHERE USES PATH; test $MARKS = a:$LOG_DIRS");
  set(context, "JOINED", "/own");
  set(context, "SELF", "/own");
  set(context, "USES", "$ALONE/lib");
  EXPECT_EQ(output_of(start(context)),
            "/own:/admin\n/admin\n/own:/admin:/own\nCET\nUTC,,\nana\na\n/admin/lib\n"
            "/forced:/usr/bin:/bin\n");
  Context with_path = running("printenv PATH");
  set(with_path, "PATH", "/bin:/usr/bin");
  EXPECT_EQ(output_of(start(with_path)), "/forced:/bin:/usr/bin\n");
}

TEST_F(HadoopLaunch, WithoutImagesOnlyTheDefaultRuntimeIsServed) {
  machine_settings.images.default_runtime = "docker";
  boot();
  const auto asking = [&](const std::string& runtime) {
    Context context = running("echo ran");
    set(context, "YARN_CONTAINER_RUNTIME_TYPE", runtime);
    return context;
  };
  for (const char* runtime : {"runc", "Docker", "own-plugin"}) {
    EXPECT_THAT(failure_of(asking(runtime)),
                AllOf(HasSubstr(runtime), HasSubstr("YARN_CONTAINER_RUNTIME_TYPE")));
  }
  EXPECT_THAT(failure_of(running("true")), HasSubstr("YARN_CONTAINER_RUNTIME_DOCKER_IMAGE"));
  Context in_image = asking("docker");
  set(in_image, "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE", "site/any");
  EXPECT_THAT(failure_of(in_image), HasSubstr("runs no images"));
  EXPECT_EQ(output_of(start(asking("default"))), "ran\n");
}

TEST_F(HadoopLaunch, AUsersNameStaysTextAndInsideTheUserCache) {
  boot();
  const Owner owner{.user = "../a,b '$(c)"};
  EXPECT_EQ(
      output_of(start(running(R"(echo "$USER"; echo ${LOCAL_USER_DIRS##*/usercache/})"), owner)),
      "../a,b '$(c)\n+2e.+2fa+2cb+20+27+24+28c+29/\n");
}

TEST_F(HadoopLaunch, JavaHomeComesFromThePathWhenTheAgentHasNone) {
  write("jdk/release", "IMPLEMENTOR=\"x\"\nJAVA_VERSION=\"21.0.1\"\n");
  std::filesystem::create_directory(folder.path / "bin");
  std::filesystem::create_symlink(write("jdk/bin/java", ""), folder.path / "bin/java");
  std::string path = "PATH=/nowhere:" + (folder.path / "bin").string();
  std::string secret = "SECRET=1";
  std::array<char*, 3> variables{path.data(), secret.data(), nullptr};
  char** const real = std::exchange(environ, variables.data());
  const InheritedEnvironment environment("/conf", {});
  environ = real;
  EXPECT_THAT(
      environment.for_containers(keys::kEnvironmentWhitelist.default_value()),
      ElementsAre(Pair("JAVA_HOME", std::filesystem::canonical(folder.path / "jdk").string()),
                  Pair("HADOOP_CONF_DIR", "/conf"), Pair("PATH", path.substr(5)),
                  Pair("MALLOC_ARENA_MAX", "4")));
  EXPECT_THAT(environment.for_containers({"SECRET"}), testing::Contains(Pair("SECRET", "1")));
  EXPECT_TRUE(environment.java_has_modules());
}

TEST_F(HadoopLaunch, AFailureComesWithTheEndOfStandardError) {
  boot();
  const ContainerRecord failed =
      outcome(start(running(R"(seq 5000 >&2; printf 'caf\351\0!' >&2; exit 3)")));
  EXPECT_EQ(failed.exit_status, 3);
  EXPECT_THAT(failed.diagnostics,
              AllOf(testing::StartsWith("Exited with status 3.\nThe end of stderr:\n4"),
                    testing::EndsWith("\n5000\ncaf\uFFFD!")));
  Context unredirected;
  unredirected.add_command("no-such-program");
  const uint64_t id = start(unredirected);
  EXPECT_THAT(outcome(id).diagnostics, HasSubstr("no-such-program: command not found"));
  EXPECT_THAT(log(id, wire::LogStream::ERROR).text, HasSubstr("command not found"));
}

TEST_F(HadoopLaunch, AContextThatCannotRunIsRefusedWithItsCause) {
  boot();
  Context shuffles = running("true");
  shuffles.add_service_data()->set_key("mapreduce_shuffle");
  EXPECT_THAT(failure_of(shuffles),
              AllOf(HasSubstr("mapreduce_shuffle"), HasSubstr("heddle.service="),
                    HasSubstr("yarn.nodemanager.aux-services")));
  Context misnamed = running("true");
  set(misnamed, "a.b", "1");
  EXPECT_THAT(failure_of(misnamed), HasSubstr("a.b"));
  Context garbled = running("true");
  garbled.set_credentials("secret");
  EXPECT_THAT(failure_of(garbled), HasSubstr("credentials"));
  EXPECT_THAT(failure_of({}), HasSubstr("no command"));
}

TEST_F(HadoopLaunch, ItsStandardStreamsAreCappedWhileItRunsAndItsOtherFilesNever) {
  machine_settings.log_limit_bytes = 1 << 18;
  boot();
  const uint64_t id = start(
      running("echo $LOG_DIRS > " + (folder.path / "where").string() +
              "; cd $LOG_DIRS; mkdir below; seq 300000 | tee heap.hprof stdout.1 below/stdout; "
              "cp heap.hprof Master.stderr\n" +
              until_gate()));
  constexpr uint64_t kWrittenBytes = 1'988'895;
  const Path logs = line_in("where");
  EXPECT_TRUE(eventually([&] {
    struct stat status{};
    return stat((logs / "Master.stderr").c_str(), &status) == 0 &&
           status.st_size == kWrittenBytes && status.st_blocks * 512 < 1 << 19;
  }));
  open_gate();
  const std::string text = output_of(id);
  EXPECT_EQ(log(id).offset + text.size(), kWrittenBytes);
  EXPECT_THAT(text.size(), AllOf(testing::Ge(1 << 18), testing::Lt(1 << 19)));
  EXPECT_EQ(text.find('\0'), std::string::npos);
  EXPECT_TRUE(text.ends_with("\n300000\n"));
  for (const char* other : {"heap.hprof", "stdout.1", "below/stdout"}) {
    const std::string bytes = read_small_file(logs / other);
    EXPECT_TRUE(bytes.size() == kWrittenBytes && bytes.find('\0') == bytes.npos) << other;
  }
}

TEST_F(HadoopLaunch, NoLinkInALogFolderIsReadOrCapped) {
  machine_settings.log_limit_bytes = 1024;
  boot();
  const std::string outside = write("outside", std::string(1 << 16, 's'));
  Context context;
  context.add_command("ln -s " + outside + " <LOG_DIR>/stdout; ln " + outside +
                      " <LOG_DIR>/stderr; exit 1");
  const uint64_t id = start(context);
  EXPECT_EQ(outcome(id).diagnostics, "Exited with status 1.");
  EXPECT_EQ(log(id).text + log(id, wire::LogStream::ERROR).text, "");
  EXPECT_EQ(read_small_file(outside), std::string(1 << 16, 's'));
}

TEST_F(HadoopLaunch, ItOutlivesItsAgentWithItsFolderAndItsResources) {
  machine_settings.hadoop.cache_bytes = 0;
  boot();
  Context context =
      running("echo mine > own\n" + until_gate() + "cat own data; echo why >&2; exit 5");
  add(context, "data", write("data", "given\n"));
  const uint64_t id = start(context, {.attempt = 3});
  wait_until_running(id);
  halt();
  boot();
  EXPECT_THAT(heard().applications, ElementsAre(kTestApplication));
  open_gate();
  EXPECT_EQ(outcome(id).diagnostics, "Exited with status 5.\nThe end of stderr:\nwhy");
  EXPECT_EQ(log(id).text, "mine\ngiven\n");
  EXPECT_TRUE(eventually([&] { return kept("data").empty(); }));
}

TEST_F(HadoopLaunch, ADamagedListOfItsResourcesLeadsNoCleaningAstray) {
  boot();
  const uint64_t id = start(running(until_gate() + "exit 5"));
  const Owner other{.application = {1700000000000, 2}};
  output_of(start(running("for each in $(echo $LOCAL_DIRS | tr , ' '); do touch $each/block; done"),
                  other));
  wait_until_running(id);
  halt();
  for (const Path& list : kept(container_name(kTestApplication, {id}))) {
    if (list.parent_path().filename() == "nmPrivate") write(list, std::string(80, '\0'));
  }
  boot();
  open_gate();
  EXPECT_EQ(outcome(id).diagnostics, "Exited with status 5.");
  end_application();
  EXPECT_TRUE(eventually([&] { return kept(to_string(kTestApplication)).empty(); }));
  EXPECT_EQ(kept("block").size(), 2);
}

TEST_F(HadoopLaunch, AnApplicationsFoldersLastUntilItAndItsContainersHaveEnded) {
  boot();
  output_of(start(running("echo spilled > ${LOCAL_DIRS%%,*}/block")));
  const uint64_t reader = start(running(until_gate() + "cat ${LOCAL_DIRS%%,*}/block"));
  wait_until_running(reader);
  end_application();
  output_of(start(running("true")));  // The agent has heard by now.
  open_gate();
  EXPECT_EQ(output_of(reader), "spilled\n");
  EXPECT_TRUE(eventually([&] { return kept("application_").empty() && kept("block").empty(); }));
  halt();
  boot();
  EXPECT_THAT(heard().applications, IsEmpty());
}

}  // namespace
}  // namespace heddle
