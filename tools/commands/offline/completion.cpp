#include "tools/cli/completion.h"

#include "tools/cli/terminal.h"

namespace heddle {
namespace {

int print_completion(const Arguments& /*arguments*/) {
  print(bash_completion(registered_subcommands()));
  return kExitDone;
}

const Registration kCompletion({.name = "completion",
                                .summary = "Print the completion script, for bash to source",
                                .run = print_completion});

}  // namespace
}  // namespace heddle
