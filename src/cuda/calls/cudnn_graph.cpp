#include "cuda/calls/cudnn_graph.h"

#include <optional>

namespace swage::cuda {
namespace {

using namespace abi;

enum TensorId : uint8_t { kLeft = 1, kRight, kResult, kResidual, kBias, kFirstVirtual };

Descriptor describe_tensor(int64_t id, const CallTensor& tensor) {
  const int type = tensor.dtype == DType::f16    ? CUDNN_DATA_HALF
                   : tensor.dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16
                                                 : CUDNN_DATA_FLOAT;
  Descriptor described(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  described.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .set_all(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.shape)
      .set_all(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, tensor.alignment());
  if (id >= kFirstVirtual) described.set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true);
  return described.finalize("a tensor");
}

CallTensor dense(DType dtype, const std::vector<int64_t>& shape) {
  return {.dtype = dtype, .shape = shape, .strides = channels_last_strides(shape)};
}

// cuDNN infers the groups from the channels of the input and the filter.
Descriptor describe_convolution(const CallRecord& record, const Descriptor& result) {
  Descriptor window(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  window.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64,
                    std::ssize(record.strides))
      .set_all(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, record.before)
      .set_all(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, record.after)
      .set_all(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, record.dilations)
      .set_all(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, record.strides)
      .finalize("a convolution");
  const CallTensor filter =
      record.repacks_filter() ? dense(record.right.dtype, record.right.shape) : record.right;
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, {describe_tensor(kLeft, record.left)})
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, {describe_tensor(kRight, filter)})
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, {result})
      .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, {window})
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
      .finalize("a convolution's operation");
}

// Applies `mode` to the value so far, and to `operand` if there is one.
struct Pointwise {
  int mode = 0;
  std::optional<Descriptor> operand = {};
};

std::vector<Pointwise> epilogue_of(const CallRecord& record) {
  std::vector<Pointwise> steps;
  if (record.residual) {
    steps.push_back({CUDNN_POINTWISE_ADD, describe_tensor(kResidual, *record.residual)});
  }
  if (record.bias) {
    std::vector<int64_t> shape(record.result.shape.size(), 1);
    shape[1] = record.result.shape[1];
    steps.push_back(
        {CUDNN_POINTWISE_ADD, describe_tensor(kBias, dense(record.result.dtype, shape))});
  }
  if (record.activation == Activation::relu) steps.push_back({CUDNN_POINTWISE_RELU_FWD});
  if (record.activation == Activation::silu) steps.push_back({CUDNN_POINTWISE_SWISH_FWD});
  return steps;
}

Descriptor describe_pointwise(const Pointwise& step, const Descriptor& from, const Descriptor& to) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, step.mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  if (step.mode == CUDNN_POINTWISE_RELU_FWD) {
    function.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION,
                 CUDNN_PROPAGATE_NAN);
  }
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function.finalize("a function")})
      .link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {from})
      .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {to})
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
  if (step.operand) operation.link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*step.operand});
  return operation.finalize("a pointwise operation");
}

}  // namespace

std::vector<Descriptor> describe_operations(const CallRecord& record) {
  const std::vector<Pointwise> epilogue = epilogue_of(record);
  CallTensor between = record.result;
  between.dtype = DType::f32;
  between.offset = 0;
  std::vector<Descriptor> values;
  while (values.size() < epilogue.size())
    values.push_back(describe_tensor(kFirstVirtual + std::ssize(values), between));
  values.push_back(describe_tensor(kResult, record.result));

  std::vector<Descriptor> operations = {describe_convolution(record, values[0])};
  for (size_t i = 0; i < epilogue.size(); ++i)
    operations.push_back(describe_pointwise(epilogue[i], values[i], values[i + 1]));
  return operations;
}

Descriptor describe_addresses(const CallAddresses& addresses) {
  std::vector<int64_t> ids = {kLeft, kRight, kResult};
  std::vector<void*> pointers = {addresses.left, addresses.right, addresses.result};
  if (addresses.residual != nullptr) {
    ids.push_back(kResidual);
    pointers.push_back(addresses.residual);
  }
  if (addresses.bias != nullptr) {
    ids.push_back(kBias);
    pointers.push_back(addresses.bias);
  }
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
      .set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, addresses.workspace)
      .finalize("the addresses");
}

}  // namespace swage::cuda
