#include "tools/cli/manual.h"

#include "tools/cli/terminal.h"

namespace heddle {
namespace {

int print_manual(const Arguments& /*arguments*/) {
  print(manual_page(registered_subcommands(), HEDDLE_VERSION));
  return kExitDone;
}

const Registration kManual({.name = "manual",
                            .summary = "Print the man page, for 'man -l -' to show",
                            .run = print_manual});

}  // namespace
}  // namespace heddle
