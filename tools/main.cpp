#include <fcntl.h>
#include <unistd.h>

#include "tools/cli/command_line.h"

namespace {

// Otherwise a socket or a file of ours would take a closed one's number, and get what is printed.
// Using it still fails, as it is open the wrong way.
void occupy_closed_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

int main(int argc, char** argv) {
  occupy_closed_standard_streams();
  return heddle::run_command_line(heddle::registered_subcommands(), HEDDLE_VERSION,
                                  {argv + 1, argv + argc});
}
