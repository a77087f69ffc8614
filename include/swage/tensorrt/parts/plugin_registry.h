#pragma once

#include "plugin_v2.h"
#include "plugin_v3.h"

namespace nvinfer1 {

struct InterfaceInfo {
  const char* kind;
  int32_t major, minor;
};

class IPluginCreatorInterface {
 public:
  virtual ~IPluginCreatorInterface() = default;
  virtual InterfaceInfo getInterfaceInfo() const = 0;
  virtual const char* getPluginName() const = 0;
  virtual const char* getPluginVersion() const = 0;
  virtual const char* getPluginNamespace() const = 0;
  virtual const PluginFieldCollection* getFieldNames() = 0;
};

class IPluginCreator : public IPluginCreatorInterface {
 public:
  InterfaceInfo getInterfaceInfo() const override { return {"PLUGIN CREATOR_V1", 1, 0}; }
  virtual int32_t getTensorRTVersion() const { return NV_TENSORRT_VERSION; }
  virtual void setPluginNamespace(const char* name) = 0;
  virtual IPluginV2* createPlugin(const char* name, const PluginFieldCollection* fields) = 0;
  virtual IPluginV2* deserializePlugin(const char* name, const void* data, size_t size) = 0;
};

class IPluginCreatorV3One : public IPluginCreatorInterface {
 public:
  InterfaceInfo getInterfaceInfo() const override { return {"PLUGIN CREATOR_V3ONE", 1, 0}; }
  virtual IPluginV3* createPlugin(const char* name, const PluginFieldCollection* fields,
                                  TensorRTPhase phase) = 0;
};

class ILoggerFinder {
 public:
  virtual ~ILoggerFinder() = default;
  virtual ILogger* findLogger() = 0;
};

// There is one for the process. What it holds also serves Swage's own API and `--plugin`.
class IPluginRegistry : public INoCopy {
 public:
  using PluginLibraryHandle = void*;

  // False if the name, version and namespace are taken.
  bool registerCreator(IPluginCreatorInterface& creator, const char* pluginNamespace);
  bool deregisterCreator(const IPluginCreatorInterface& creator);

  // The first two know only the creators of IPluginV2.
  IPluginCreator* getPluginCreator(const char* name, const char* version,
                                   const char* pluginNamespace = "");
  IPluginCreator* const* getPluginCreatorList(int32_t* count) const;
  IPluginCreatorInterface* getCreator(const char* name, const char* version,
                                      const char* pluginNamespace = "");
  IPluginCreatorInterface* const* getAllCreators(int32_t* count) const;

  // Also registers what the library's getCreators or getPluginCreators gives. It stays loaded.
  PluginLibraryHandle loadLibrary(const char* path);
  void deregisterLibrary(PluginLibraryHandle library);
};

}  // namespace nvinfer1

extern "C" nvinfer1::IPluginRegistry* getPluginRegistry() noexcept;

// That of a builder or runtime that is alive, or else one that prints to standard error.
extern "C" nvinfer1::ILogger* getLogger() noexcept;

namespace nvinfer1 {

template <class Creator>
class PluginRegistrar {
 public:
  PluginRegistrar() { getPluginRegistry()->registerCreator(creator_, ""); }

 private:
  Creator creator_{};
};

}  // namespace nvinfer1

#define REGISTER_TENSORRT_PLUGIN(name) \
  static nvinfer1::PluginRegistrar<name> pluginRegistrar##name {}
