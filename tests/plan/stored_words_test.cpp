// Plans hold text that leaves out each field at its default. So a name that changes makes stored
// plans unreadable, and a default that changes makes them compute something else.

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <iterator>
#include <sstream>

#include "base/fields.h"
#include "cpu/tactics/payload.h"
#include "cuda/calls/call_record.h"
#include "cuda/driver/launch_record.h"
#include "ops/branch.h"
#include "ops/broadcast.h"
#include "ops/cast.h"
#include "ops/check_index.h"
#include "ops/compact.h"
#include "ops/concat.h"
#include "ops/constant.h"
#include "ops/conv.h"
#include "ops/decode_boxes.h"
#include "ops/gather.h"
#include "ops/histogram.h"
#include "ops/input.h"
#include "ops/iota.h"
#include "ops/loop.h"
#include "ops/matmul.h"
#include "ops/normalize.h"
#include "ops/pad.h"
#include "ops/plugin_call.h"
#include "ops/pointwise.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/rank_boxes.h"
#include "ops/read_sizes.h"
#include "ops/reduce.h"
#include "ops/reshape.h"
#include "ops/scan.h"
#include "ops/scatter.h"
#include "ops/size_list.h"
#include "ops/slice.h"
#include "ops/softmax.h"
#include "ops/sort.h"
#include "ops/suppress.h"
#include "ops/suppress_ranked.h"
#include "ops/transpose.h"
#include "plan/plan.h"

namespace swage {
namespace {

template <class T>
std::string words_of(std::string_view name) {
  std::string line = fmt::format("{}:", name);
  if constexpr (Enum<T>) {
    line += fmt::format(" {}", fmt::join(enum_names(T{}), " "));
  } else {
    for (const auto& [field, text] : field_texts(T{})) line += fmt::format(" {}={}", field, text);
  }
  return line;
}

template <class... Ops>
std::vector<std::string> primitives() {
  return {words_of<Ops>(Ops::name)...};
}

std::vector<std::string> split(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

void expect_words(const std::vector<std::string>& present, const std::string& stored) {
  EXPECT_THAT(split(fmt::to_string(fmt::join(present, " "))),
              ::testing::ElementsAreArray(split(stored)));
}

// Words may be added to these lists. None may change or go: see docs/compatibility.md.

TEST(StoredWords, OfPrimitivesStay) {
  using namespace op;
  const std::vector<std::string> present =
      primitives<Branch, Broadcast, CallPlugin, Cast, CheckIndex, Compact, Concat, Conv,
                 DecodeBoxes, Dequantize, Gather, Histogram, Iota, Loop, MatMul, Normalize, Pad,
                 Pointwise, Pool, Quantize, RankBoxes, ReadSizes, Reduce, Reshape, Scan, Scatter,
                 SizeList, Slice, Softmax, Sort, Suppress, SuppressRanked, Transpose>();
  expect_words(present, R"(
    branch: shapes=[] symbols=[]
    broadcast: shape=[]
    call_plugin: use={}
    cast: dtype=f32
    check_index: extent=0
    compact:
    concat: axis=0
    conv: window={} groups=1
    decode_boxes: boxes_last=false has_objectness=true
    dequantize:
    gather: axes=[]
    histogram: parts=1
    iota: count=0
    loop: carried=0 trips=none count=none counter={} varying=[]
    matmul:
    normalize: axes=[] epsilon=0 center=true
    pad: before=[] after=[]
    pointwise: fn=add
    pool: kind=max taps=[] window={}
    quantize: dtype=i8
    rank_boxes: count=0 threshold=0
    read_sizes: symbols=[]
    reduce: kind=sum axes=[]
    reshape: shape=[]
    scan: kind=sum
    scatter: reduction=none
    size_list: shape=[] values=[]
    slice: starts=[] steps=[] shape=[]
    softmax: axis=0 log=false
    sort: count=0 descending=false
    suppress: count=0
    suppress_ranked: slots=1 threshold=0 is_agnostic=false
    transpose: perm=[])");
}

TEST(StoredWords, OfGraphsAndStepsStay) {
  const std::vector<std::string> present = {
      words_of<DType>("DType"),
      words_of<Precision>("Precision"),
      words_of<Fn>("Fn"),
      words_of<Reduction>("Reduction"),
      words_of<Range>("Range"),
      words_of<Symbol>("Symbol"),
      words_of<Requirement>("Requirement"),
      words_of<op::Window>("Window"),
      words_of<PluginUse>("PluginUse"),
      words_of<PluginUse::Operand>("PluginUse::Operand"),
      words_of<plan::Control>("Control"),
      words_of<plan::Control::Kind>("Control::Kind"),
      words_of<cuda::LaunchRecord>("LaunchRecord"),
      words_of<cuda::TensorMapRecord>("TensorMapRecord"),
      words_of<cuda::CallRecord>("CallRecord"),
      words_of<cuda::CallTensor>("CallTensor"),
      words_of<cuda::Library>("Library"),
      words_of<cuda::Activation>("Activation"),
      words_of<cpu::Payload>("Payload"),
      words_of<cpu::Tactic>("Tactic"),
      words_of<Layer>("Layer"),
      words_of<MomentsOfBuffer>("MomentsOfBuffer"),
      words_of<BufferUse>("BufferUse"),
      words_of<View>("View"),
      words_of<Attention>("Attention"),
      words_of<Instruction>("Instruction"),
      words_of<Instruction::Kind>("Instruction::Kind"),
  };
  expect_words(present, R"(
    DType: bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64 f8e4m3 f8e5m2
    Precision: fp32 fp16 bf16 tf32 int8 fp8
    Fn: neg abs sign add sub mul div rem mod pow floor ceil round sqrt exp expm1 log log1p sin cos
        tan asin acos atan sinh cosh tanh asinh acosh atanh erf sigmoid bit_not bit_and bit_or
        bit_xor shift_left shift_right min max equal less less_equal select
    Reduction: sum product max min
    Range: min=0 opt=1 max=2147483647
    Symbol: name="" range={}
    Requirement: left=0 right=0 equal=true what="" node=""
    Window: strides=[] dilations=[] before=[] after=[]
    PluginUse: key="" state="" inputs=[] outputs=[] workspace_bytes=0
    PluginUse::Operand: dtype=f32 shape=[]
    Control: kind=read symbols=[] values=[] requirements=[] target=0 plugin={}
    Control::Kind: read assign require jump call
    LaunchRecord: function="" blocks=1 threads=256 shared_bytes=0 cluster=1 dependent=false maps=[]
        sizes=[] weights=0 weight_bytes=0
    TensorMapRecord: buffer=0 offset=0 dtype=f16 extents=[] strides=[] steps=[] box=[] swizzle=128
        lower=[] upper=[]
    CallRecord: library=cublas version=0 algorithm=[] left={} right={} result={} residual=none
        bias=none scale=1 activation=identity tf32=false strides=[] dilations=[] before=[] after=[]
    CallTensor: buffer=0 dtype=f32 offset=0 shape=[] strides=[]
    Library: cublas cudnn
    Activation: identity relu silu
    Payload: tactic=evaluator layer={} symbols=[]
    Tactic: evaluator onednn pool reference
    Layer: buffers=[] anchor=none operands=[] tf32=false attention=none shape=[] window=[] body=[]
        store_buffer=0 store_index=0 stores_window=false scratch_buffer=none moments=none
        parts=[]
    MomentsOfBuffer: source=0 chunk=0 row_length=0 center=true
    BufferUse: dtype=f32 size=0 constant=false internal=false
    View: buffer=0 offset=0 shape=[] strides=[]
    Attention: scores=[] zero_undefined_rows=false
    Instruction: kind=constant type=f32 args=[] fn=add reduction=sum via=f32 buffer=0 index=0
        integer=0 real=0
    Instruction::Kind: constant index load apply cast anchor reduce flag store mean inverse_deviation)");
}

}  // namespace
}  // namespace swage
