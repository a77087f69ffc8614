#include <stdexcept>

#include "plugins/powers.h"
#include "swage/plugin.h"

namespace swage::testing {
namespace {

class Powers final : public Plugin {
 public:
  explicit Powers(float factor) : factor_(factor) {}

  PluginSignature infer(const std::vector<PluginType>& inputs) override {
    const std::vector<Size>& shape = inputs[0].shape;
    return {{{DType::f32, {shape[0], 2, shape[1]}}}, {DType::f32}};
  }
  Size prepare(const std::vector<PluginType>& inputs, const std::vector<PluginType>&) override {
    return inputs[0].shape[1] * 4;
  }
  std::string state() const override { return std::to_string(factor_); }

  void enqueue(const PluginCall& call) override {
    const PluginTensor& x = call.inputs[0];
    if (powers(x.data, call.outputs[0].data, x.shape[0], x.shape[1], factor_, call.workspace,
               call.stream) != 0)
      throw std::runtime_error("enqueue was given a factor of 0");
  }

 private:
  float factor_;
};

[[maybe_unused]] const bool kIsRegistered = register_plugin(
    "PowersNative",
    {[](const Attributes& given) { return std::make_unique<Powers>(given.at("factor").real()); },
     [](std::string_view state) {
       return std::make_unique<Powers>(std::stof(std::string(state)));
     }});

}  // namespace
}  // namespace swage::testing
