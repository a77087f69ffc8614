#include "tensorrt/plugin_registry.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "base/plugin_registry.h"
#include "tensorrt/plugin_fields.h"

namespace swage::tensorrt {
namespace {

class LoggerFinder final : public ILoggerFinder {
  ILogger* findLogger() override { return getLogger(); }
};

struct Registry {
  IPluginRegistry handle;
  LoggerFinder finder;
  std::mutex mutex;
  std::map<std::string, IPluginCreatorInterface*> by_key;
  std::vector<IPluginCreatorInterface*> all;
  std::vector<IPluginCreator*> of_v2;
  std::multimap<void*, IPluginCreatorInterface*> by_library;
};

// Never destroyed: libraries register from their statics.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

std::string key_of(const char* name, const char* version, const char* space) {
  return plugin_key(text_or_empty(name), text_or_empty(version), text_or_empty(space));
}

IPluginCreator* as_v2(IPluginCreatorInterface* creator) {
  const bool is_v2 = creator != nullptr &&
                     std::string_view(creator->getInterfaceInfo().kind) == "PLUGIN CREATOR_V1";
  return is_v2 ? static_cast<IPluginCreator*>(creator) : nullptr;
}

std::unique_ptr<Plugin> adopt(PluginObject* plugin, bool runs, int32_t tactic = 0) {
  return std::unique_ptr<Plugin>(plugin != nullptr ? plugin->swageAdopt(runs, tactic) : nullptr);
}

PluginFactory factory_of(IPluginCreatorInterface& creator) {
  IPluginCreator* v2 = as_v2(&creator);
  auto* v3 = v2 != nullptr ? nullptr : static_cast<IPluginCreatorV3One*>(&creator);
  const auto create = [&creator, v2, v3](const Attributes& attributes) {
    PluginFields fields;
    fields.add(attributes, creator);
    if (v2 != nullptr)
      return adopt(v2->createPlugin(creator.getPluginName(), fields.collection()), false);
    return adopt(
        v3->createPlugin(creator.getPluginName(), fields.collection(), TensorRTPhase::kBUILD),
        false);
  };
  const auto restore = [&creator, v2, v3](std::string_view state) {
    if (v2 != nullptr)
      return adopt(v2->deserializePlugin(creator.getPluginName(), state.data(), state.size()),
                   true);
    PluginFields fields;
    const int32_t tactic = fields.add_saved(state);
    return adopt(
        v3->createPlugin(creator.getPluginName(), fields.collection(), TensorRTPhase::kRUNTIME),
        true, tactic);
  };
  return {create, restore};
}

template <class Creator>
void register_exported(void* library, const char* function) {
  const auto list = reinterpret_cast<Creator* const* (*)(int32_t&)>(dlsym(library, function));
  int32_t count = 0;
  Creator* const* creators = list != nullptr ? list(count) : nullptr;
  for (Creator* creator : std::span(creators, count)) {
    if (!registry().handle.registerCreator(*creator, creator->getPluginNamespace())) continue;
    const std::scoped_lock lock(registry().mutex);
    registry().by_library.emplace(library, creator);
  }
}

}  // namespace

bool list_creator(IPluginCreatorInterface& creator, const char* space) {
  Registry& known = registry();
  const std::scoped_lock lock(known.mutex);
  if (!known.by_key
           .try_emplace(key_of(creator.getPluginName(), creator.getPluginVersion(), space),
                        &creator)
           .second)
    return false;
  known.all.push_back(&creator);
  if (IPluginCreator* v2 = as_v2(&creator)) known.of_v2.push_back(v2);
  return true;
}

}  // namespace swage::tensorrt

using namespace swage;
using namespace swage::tensorrt;

namespace nvinfer1 {

bool IPluginRegistry::registerCreator(IPluginCreatorInterface& creator,
                                      const char* pluginNamespace) {
  return list_creator(creator, pluginNamespace) &&
         register_plugin(
             key_of(creator.getPluginName(), creator.getPluginVersion(), pluginNamespace),
             factory_of(creator));
}

bool IPluginRegistry::deregisterCreator(const IPluginCreatorInterface& creator) {
  Registry& known = registry();
  const std::scoped_lock lock(known.mutex);
  std::erase(known.of_v2, &creator);
  std::erase(known.all, &creator);
  return std::erase_if(known.by_key, [&](const auto& entry) {
           if (entry.second == &creator) unregister_plugin(entry.first);
           return entry.second == &creator;
         }) > 0;
}

IPluginCreatorInterface* IPluginRegistry::getCreator(const char* name, const char* version,
                                                     const char* pluginNamespace) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().by_key.find(key_of(name, version, pluginNamespace));
  return found == registry().by_key.end() ? nullptr : found->second;
}

IPluginCreator* IPluginRegistry::getPluginCreator(const char* name, const char* version,
                                                  const char* pluginNamespace) {
  return as_v2(getCreator(name, version, pluginNamespace));
}

IPluginCreator* const* IPluginRegistry::getPluginCreatorList(int32_t* count) const {
  if (count != nullptr) *count = static_cast<int32_t>(registry().of_v2.size());
  return registry().of_v2.data();
}

IPluginCreatorInterface* const* IPluginRegistry::getAllCreators(int32_t* count) const {
  if (count != nullptr) *count = static_cast<int32_t>(registry().all.size());
  return registry().all.data();
}

IPluginRegistry::PluginLibraryHandle IPluginRegistry::loadLibrary(const char* path) {
  return guarded<void*>({getLogger(), NV_TENSORRT_MAJOR}, "loadLibrary", nullptr, [&] {
    void* library = open_plugin_library(text_or_empty(path));
    if (void* set_finder = dlsym(library, "setLoggerFinder"))
      reinterpret_cast<void (*)(ILoggerFinder*)>(set_finder)(&registry().finder);
    register_exported<IPluginCreatorInterface>(library, "getCreators");
    register_exported<IPluginCreator>(library, "getPluginCreators");
    return library;
  });
}

void IPluginRegistry::deregisterLibrary(PluginLibraryHandle library) {
  std::unique_lock lock(registry().mutex);
  while (const auto entry = registry().by_library.extract(library)) {
    lock.unlock();
    deregisterCreator(*entry.mapped());
    lock.lock();
  }
}

}  // namespace nvinfer1

nvinfer1::IPluginRegistry* getPluginRegistry() noexcept { return &registry().handle; }
