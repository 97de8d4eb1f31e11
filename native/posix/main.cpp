#include "cli/command_line.h"
#include "plugin_host.h"

int main(int argc, char** argv) {
  ptec::PluginHost host;
  return ptec::runCommandLine(std::vector<std::string>(argv + 1, argv + argc), host);
}
