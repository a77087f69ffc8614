#include "base/plugin_registry.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/files.h"
#include "swage/error.h"

namespace swage {
namespace {

using Restore = std::function<std::unique_ptr<Plugin>()>;

struct Registry {
  std::mutex mutex;
  std::map<std::string, PluginFactory> factories;
  std::map<std::pair<std::string, std::string>, Restore> remembered;
};

// Never destroyed: its functions belong to libraries whose statics may go first.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

Restore restorer_of(const std::string& key, const std::string& state) {
  if (std::optional<PluginFactory> factory = find_plugin(key)) {
    return [restore = std::move(factory->restore), &state] { return restore(state); };
  }
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().remembered.find({key, state});
  if (found != registry().remembered.end()) return found->second;
  throw InputError(
      {.cause = fmt::format("it needs the plugin '{}', which is not loaded", key),
       .cure = "load its library first: --plugin LIB.so, or load_plugin in a program"});
}

}  // namespace

std::string plugin_key(std::string_view name, std::string_view version, std::string_view space) {
  std::string key = space.empty() ? std::string(name) : fmt::format("{}::{}", space, name);
  return version == "1" ? key : fmt::format("{}@{}", key, version);
}

bool register_plugin(const std::string& name, PluginFactory factory) {
  const std::scoped_lock lock(registry().mutex);
  registry().factories[name] = std::move(factory);
  return true;
}

void unregister_plugin(const std::string& key) {
  const std::scoped_lock lock(registry().mutex);
  registry().factories.erase(key);
}

std::optional<PluginFactory> find_plugin(const std::string& key) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().factories.find(key);
  return found == registry().factories.end() ? std::nullopt : std::optional(found->second);
}

void remember_plugin(const std::string& key, const std::string& state, Restore restore) {
  const std::scoped_lock lock(registry().mutex);
  registry().remembered[{key, state}] = std::move(restore);
}

void expect_plugin(const std::string& key, const std::string& state) { restorer_of(key, state); }

std::unique_ptr<Plugin> restore_plugin(const std::string& key, const std::string& state) {
  std::unique_ptr<Plugin> plugin;
  call_plugin(key, [&] { plugin = restorer_of(key, state)(); });
  if (plugin) return plugin;
  throw InputError({.cause = fmt::format("the plugin '{}' refused its saved state", key),
                    .cure = "load the version of its library that the plan was built with"});
}

void call_plugin(const std::string& key, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError({.cause = fmt::format("the plugin '{}' failed: {}", key, error.what()),
                      .cure = "check the attributes and inputs that it is given"});
  }
}

void load_plugin(const std::filesystem::path& library) { open_plugin_library(library); }

void* open_plugin_library(const std::filesystem::path& library) {
  if (void* handle = dlopen(("." / library).c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
  throw InputError({.where = describe_file(library),
                    .cause = fmt::format("it cannot be loaded: {}", dlerror()),
                    .cure = "check the path. A library that was linked to NVIDIA's TensorRT must "
                            "be compiled again, against Swage"});
}

}  // namespace swage
