#pragma once

#include <optional>

#include "swage/plugin.h"

namespace swage {

// "Name" for version 1 without a namespace, and otherwise such as "space::Name@2".
std::string plugin_key(std::string_view name, std::string_view version, std::string_view space);

// As load_plugin. Returns the handle of dlopen.
void* open_plugin_library(const std::filesystem::path& library);

std::optional<PluginFactory> find_plugin(const std::string& key);
void unregister_plugin(const std::string& key);

// Lets this process run a plugin that was handed to a build as an object, and has no factory.
void remember_plugin(const std::string& key, const std::string& state,
                     std::function<std::unique_ptr<Plugin>()> restore);

// Both throw an InputError that names a missing plugin.
void expect_plugin(const std::string& key, const std::string& state);
std::unique_ptr<Plugin> restore_plugin(const std::string& key, const std::string& state);

// Runs a plugin's own code, and makes an Error of whatever else it throws.
void call_plugin(const std::string& key, const std::function<void()>& work);

}  // namespace swage
