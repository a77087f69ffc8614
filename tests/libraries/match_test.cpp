#include "cuda/libraries/match.h"

#include <gmock/gmock.h>

#include "base/fields.h"
#include "cuda/calls/abi.h"
#include "ir/text.h"
#include "lower/lower.h"

// The declarations are compared with the real ones where a toolkit has them.
#if __has_include(<crt/host_defines.h>) && __has_include(<cublasLt.h>) && __has_include(<cudnn.h>)
#include <cublasLt.h>
#include <cudnn.h>

#define SWAGE_SAME_VALUE(name, value) static_assert(::name == (value));
SWAGE_CUBLAS_CONSTANTS(SWAGE_SAME_VALUE)
SWAGE_CUDNN_CONSTANTS(SWAGE_SAME_VALUE)

template <class... Ours, class... Theirs>
constexpr bool same_sizes(auto (* /*ours*/)(Ours...), auto (* /*theirs*/)(Theirs...)) {
  return (
      (sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>) &&
      ...);
}
#define SWAGE_SAME_PARAMETERS(name, ...) \
  static_assert(same_sizes(std::add_pointer_t<__VA_ARGS__>(), decltype (&::name)()));
SWAGE_CUBLAS_FUNCTIONS(SWAGE_SAME_PARAMETERS)
SWAGE_CUDNN_FUNCTIONS(SWAGE_SAME_PARAMETERS)

static_assert(sizeof(swage::cuda::abi::MatmulHeuristicResult) ==
              sizeof(cublasLtMatmulHeuristicResult_t));
static_assert(offsetof(swage::cuda::abi::MatmulHeuristicResult, state) ==
              offsetof(cublasLtMatmulHeuristicResult_t, state));
#endif

namespace swage::cuda {
namespace {

using ::testing::ElementsAre;

// The call for the one layer of the graph that has an anchor. Any must survive as a payload.
std::optional<CallRecord> match(const std::string& text, Library library = Library::cublas) {
  Graph graph = parse_graph(text);
  for (const lower::ScheduledLayer& entry : lower::lower_graph(graph, {}).layers) {
    if (!entry.layer.anchor) continue;
    const std::optional<CallRecord> record = match_call(entry.layer, library);
    if (!record) return std::nullopt;
    CallRecord reread = read_call_record(to_text(*record), entry.buffers.size());
    EXPECT_EQ(to_text(reread), to_text(*record));
    return reread;
  }
  ADD_FAILURE() << "no anchor";
  return std::nullopt;
}

CallRecord matched(const std::string& text, Library library = Library::cublas) {
  const std::optional<CallRecord> record = match(text, library);
  if (!record) throw std::runtime_error("no match");
  return *record;
}

std::string layout(const CallTensor& tensor) {
  return to_text(tensor.shape) + " by " + to_text(tensor.strides);
}

const std::string kDense = R"(
  input %x: f32[2, 3, 5]
  input %w: f32[1, 5, 4]
  input %r: f32[2, 3, 4]
  input %varying: f32[1, 1, 4]
  %bias = constant f32[1, 1, 4] [1, 2, 3, 4]
  %by_row = constant f32[1, 3, 1] [1, 2, 3]
  %zero = constant f32[1, 1, 1] [0]
  %half = constant f32[1, 1, 1] [0.5]
  %p = matmul(%x, %w)
)";

TEST(Epilogues, MatchInAnyOrderOfTheirTerms) {
  const CallRecord record = matched(kDense + R"(
    %s = mul(%half, %p)
    %t = add(%r, %s)
    %u = add(%bias, %t)
    %y = max(%zero, %u)
    output y = %y)");
  EXPECT_EQ(record.scale, 0.5);
  EXPECT_TRUE(record.bias && record.residual);
  EXPECT_EQ(record.activation, Activation::relu);
  EXPECT_FALSE(record.tf32);
}

TEST(Epilogues, ThatDifferAtAllDoNotMatch) {
  for (const char* tail :
       {"%y = max(%p, %half)", "%y = min(%p, %zero)", "%y = sub(%r, %p)", "%y = add(%p, %p)",
        "%y = mul(%p, %bias)", "%y = mul(%p, %zero)", "%y = add(%p, %by_row)",
        "%y = add(%p, %varying)", "%y = add(%p, %half)", "%t = max(%p, %zero)\n%y = add(%t, %r)",
        "%t = add(%p, %bias)\n%y = mul(%t, %half)", "%t = add(%p, %r)\n%y = add(%t, %r)",
        "%t = sigmoid(%p)\n%y = mul(%p, %t)"}) {
    EXPECT_FALSE(match(kDense + tail + "\noutput y = %y")) << tail;
  }
}

TEST(Epilogues, MayRoundOnlyAsTheStoreDoes) {
  const std::string half = "input %a: f16[8, 8]\n%p = matmul(%a, %a)\n";
  const std::string wide = half + "%w = cast{dtype=f32}(%p)\n%z = cast{dtype=f16}(%w)\n";
  EXPECT_TRUE(match(wide + "output y = %z"));
  EXPECT_FALSE(match(kDense + "%h = cast{dtype=f16}(%p)\n%y = cast{dtype=f32}(%h)\noutput y = %y"));
}

TEST(CublasCalls, TakeTheBatchesOfSharedWeightsAsRows) {
  const CallRecord record = matched(kDense + "output y = %p");
  EXPECT_EQ(layout(record.left), "[1, 6, 5] by [0, 5, 1]");
  EXPECT_EQ(layout(record.right), "[1, 5, 4] by [0, 4, 1]");
  EXPECT_EQ(layout(record.result), "[1, 6, 4] by [0, 4, 1]");
}

std::string product_of(const std::string& left, const std::string& right) {
  return "input %a: f32" + left + "\ninput %b: f32" + right + "\n%p = matmul(%a, %b)\n";
}

TEST(CublasCalls, JoinBatchAxesWhereOneStrideWalksThem) {
  const CallRecord record = matched(product_of("[2, 3, 4, 5]", "[2, 3, 5, 6]") + "output y = %p");
  EXPECT_EQ(layout(record.left), "[6, 4, 5] by [20, 5, 1]");
  EXPECT_EQ(layout(record.right), "[6, 5, 6] by [30, 6, 1]");
  EXPECT_EQ(layout(matched(product_of("[1, 4, 5]", "[3, 5, 6]") + "output y = %p").left),
            "[3, 4, 5] by [0, 5, 1]");
  EXPECT_FALSE(match(product_of("[2, 3, 4, 5]", "[1, 3, 5, 6]") + "output y = %p"));
}

TEST(CublasCalls, SwapTheirOperandsForATransposedResult) {
  const CallRecord record =
      matched(product_of("[4, 5]", "[5, 6]") + "%t = transpose{perm=[1, 0]}(%p)\noutput y = %t");
  EXPECT_EQ(layout(record.left), "[1, 6, 5] by [0, 1, 6]");
  EXPECT_EQ(layout(record.right), "[1, 5, 4] by [0, 1, 5]");
  EXPECT_EQ(layout(record.result), "[1, 6, 4] by [0, 4, 1]");
}

std::string convolution(const std::string& filter, int padding, int groups = 1) {
  const std::string pads = to_text(std::vector{padding, padding});
  return "input %x: f16[2, 8, 5, 7] channels_last\n%one = constant f16[] [1]\n"
         "%w = broadcast{shape=" +
         filter +
         "}(%one)\n"
         "%c = conv{window={strides=[1, 1], dilations=[1, 1], before=" +
         pads + ", after=" + pads + "}, groups=" + std::to_string(groups) + "}(%x, %w)\n";
}

const std::string kImageOutput = "output y = %c channels_last";

TEST(CublasCalls, RunOnlyThoseConvolutionsThatAreMatmuls) {
  const CallRecord record = matched(convolution("[16, 8, 1, 1]", 0) + kImageOutput);
  EXPECT_EQ(layout(record.left), "[1, 70, 8] by [0, 8, 1]");
  EXPECT_EQ(layout(record.right), "[1, 8, 16] by [0, 1, 8]");
  EXPECT_EQ(layout(record.result), "[1, 70, 16] by [0, 16, 1]");
  EXPECT_FALSE(match(convolution("[16, 8, 1, 1]", 1) + kImageOutput));
  EXPECT_FALSE(match(convolution("[16, 8, 3, 3]", 1) + kImageOutput));
  EXPECT_FALSE(match(convolution("[16, 1, 1, 1]", 0, 8) + kImageOutput));
}

TEST(CudnnCalls, DescribeAConvolutionAndItsActivation) {
  const CallRecord record = matched(convolution("[16, 8, 3, 3]", 1) + R"(
    %s = sigmoid(%c)
    %y = mul(%s, %c)
    output y = %y channels_last)",
                                    Library::cudnn);
  EXPECT_EQ(layout(record.left), "[2, 8, 5, 7] by [280, 1, 56, 8]");
  EXPECT_EQ(layout(record.result), "[2, 16, 5, 7] by [560, 1, 112, 16]");
  EXPECT_THAT(record.before, ElementsAre(1, 1));
  EXPECT_EQ(record.activation, Activation::silu);
  EXPECT_FALSE(record.repacks_filter());
  EXPECT_FALSE(match(kDense + "output y = %p", Library::cudnn));
}

}  // namespace
}  // namespace swage::cuda
