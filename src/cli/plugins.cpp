#include "NvInfer.h"
#include "cli/commands.h"
#include "swage/plugin.h"

namespace swage::cli {

void load_plugins(const std::vector<std::filesystem::path>& libraries) {
  for (const std::filesystem::path& library : libraries) {
    load_plugin(library);
    // A TensorRT plugin may export its creators instead of registering them.
    getPluginRegistry()->loadLibrary(library.c_str());
  }
}

}  // namespace swage::cli
