// The creators of the built-in plugins. Their objects only carry attributes: the importer composes
// these operators of primitives.

#include <deque>

#include "NvInferPlugin.h"
#include "tensorrt/plugin_fields.h"
#include "tensorrt/plugin_registry.h"
#include "tensorrt/plugin_source.h"

namespace swage::tensorrt {
namespace {

struct Description {
  const char* name;
  int32_t outputs;
  std::vector<const char*> integers, reals;
};

class BuiltInPlugin final : public IPluginV2 {
 public:
  BuiltInPlugin(const Description& description, Attributes attributes)
      : description_(description), attributes_(std::move(attributes)) {}

  const Attributes& attributes() const { return attributes_; }

  const char* getPluginType() const override { return description_.name; }
  const char* getPluginVersion() const override { return "1"; }
  void setPluginNamespace(const char*) override {}
  const char* getPluginNamespace() const override { return ""; }
  int32_t getNbOutputs() const override { return description_.outputs; }
  IPluginV2* clone() const override { return new BuiltInPlugin(*this); }
  void destroy() override { delete this; }

  // A network never calls these.
  Dims getOutputDimensions(int32_t, const Dims*, int32_t) override { return kNoDims; }
  bool supportsFormat(DataType, PluginFormat) const override { return false; }
  void configureWithFormat(const Dims*, int32_t, const Dims*, int32_t, DataType, PluginFormat,
                           int32_t) override {}
  size_t getWorkspaceSize(int32_t) const override { return 0; }
  int32_t initialize() override { return 0; }
  void terminate() override {}
  size_t getSerializationSize() const override { return 0; }
  void serialize(void*) const override {}

 private:
  const Description& description_;
  Attributes attributes_;
};

class BuiltInCreator final : public IPluginCreator {
 public:
  explicit BuiltInCreator(Description description) : description_(std::move(description)) {
    for (const char* name : description_.integers)
      fields_.add(name, PluginFieldType::kINT32, 1, {});
    for (const char* name : description_.reals) fields_.add(name, PluginFieldType::kFLOAT32, 1, {});
  }

  const char* getPluginName() const override { return description_.name; }
  const char* getPluginVersion() const override { return "1"; }
  const char* getPluginNamespace() const override { return ""; }
  void setPluginNamespace(const char*) override {}
  const PluginFieldCollection* getFieldNames() override { return fields_.collection(); }

  IPluginV2* createPlugin(const char*, const PluginFieldCollection* fields) override {
    return guarded<IPluginV2*>({getLogger(), NV_TENSORRT_MAJOR}, "createPlugin", nullptr, [&] {
      return new BuiltInPlugin(description_, to_attributes(fields));
    });
  }

  IPluginV2* deserializePlugin(const char*, const void*, size_t) override {
    refuse({getLogger(), NV_TENSORRT_MAJOR}, "deserializing a built-in plugin",
           "create it from fields");
    return nullptr;
  }

 private:
  Description description_;
  PluginFields fields_;
};

std::deque<BuiltInCreator>& creators() {
  static auto* const kCreators = [] {
    auto* all = new std::deque<BuiltInCreator>;
    all->emplace_back(Description{"EfficientNMS_TRT",
                                  4,
                                  {"max_output_boxes", "background_class", "score_activation",
                                   "class_agnostic", "box_coding"},
                                  {"score_threshold", "iou_threshold"}});
    for (const char* name : {"BatchedNMS_TRT", "BatchedNMSDynamic_TRT"}) {
      all->emplace_back(
          Description{name,
                      4,
                      {"shareLocation", "backgroundLabelId", "numClasses", "topK", "keepTopK",
                       "isNormalized", "clipBoxes", "scoreBits", "caffeSemantics"},
                      {"scoreThreshold", "iouThreshold"}});
    }
    all->emplace_back(Description{"NMS_TRT",
                                  2,
                                  {"shareLocation", "varianceEncodedInTarget", "backgroundLabelId",
                                   "numClasses", "topK", "keepTopK", "inputOrder", "confSigmoid",
                                   "isNormalized", "codeType", "scoreBits", "isBatchAgnostic"},
                                  {"confidenceThreshold", "nmsThreshold"}});
    return all;
  }();
  return *kCreators;
}

}  // namespace

const Attributes* built_in_attributes(PluginObject& plugin) {
  const auto* built_in = dynamic_cast<const BuiltInPlugin*>(&plugin);
  return built_in != nullptr ? &built_in->attributes() : nullptr;
}

}  // namespace swage::tensorrt

bool initLibNvInferPlugins(void* /*logger*/, const char* libNamespace) {
  for (nvinfer1::IPluginCreator& creator : swage::tensorrt::creators())
    swage::tensorrt::list_creator(creator, libNamespace);
  return true;
}
