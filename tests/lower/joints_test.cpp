#include "lower/joints.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "ir/text.h"
#include "lower/lower.h"

namespace swage::lower {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

Schedule schedule_of(const std::string& text) {
  Graph graph = parse_graph(R"(
    input %x: f16[16, 16]
    input %z: f16[16, 16]
    %one = constant f16[] [1]
    %w = broadcast{shape=[16, 16]}(%one) )" +
                            text);
  return lower_graph(graph, {});
}

std::string names_of(const ScheduledLayer& entry) {
  std::string names;
  for (const std::string& source : entry.sources) names += source;
  return names;
}

// Each joint's sources, and how many of its buffers need no memory.
std::vector<std::string> joints_of(const std::string& text) {
  std::vector<std::string> joints;
  for (const Joint& joint : propose_joints(schedule_of(text))) {
    const auto unstored = std::ranges::count(joint.entry.layer.buffers, true, &BufferUse::internal);
    joints.push_back(names_of(joint.entry) + ' ' + std::to_string(unstored));
  }
  return joints;
}

const std::string kChain = R"(
  %a = matmul(%x, %w) from [a]
  %b = matmul(%a, %w) from [b]
  %c = matmul(%b, %w) from [c]
  output y = %c )";

TEST(Joints, AValueNeedsNoMemoryIfOnlyTheNextPartReadsIt) {
  EXPECT_THAT(joints_of(kChain), UnorderedElementsAre("ab 1", "abc 2", "bc 1"));
  EXPECT_THAT(joints_of(kChain + "output shown = %a"),
              UnorderedElementsAre("ab 0", "abc 1", "bc 1"));
}

TEST(Joints, IndependentNeighboursJoin) {
  EXPECT_THAT(joints_of(R"(
    %a = matmul(%x, %w) from [a]
    %b = matmul(%z, %w) from [b]
    output first = %a
    output second = %b)"),
              ElementsAre("ab 0"));
}

// The joint of a, b and d would run after c, which needs a's result.
TEST(Joints, NoPartMovesPastALayerThatReadsIt) {
  const std::vector<std::string> joints = joints_of(R"(
    %a = matmul(%x, %w) from [a]
    %b = matmul(%a, %w) from [b]
    %c = softmax{axis=1}(%a) from [c]
    %d = matmul(%b, %c) from [d]
    output y = %d)");
  EXPECT_THAT(joints, ::testing::Contains("bd 1"));
  EXPECT_THAT(joints, ::testing::Not(::testing::Contains(::testing::StartsWith("abd"))));
}

TEST(Joints, AJointReplacesItsPartsAndFreesTheirLink) {
  const Schedule schedule = schedule_of(kChain);
  const std::vector<Joint> joints = propose_joints(schedule);
  const Schedule joined = apply_joints(schedule, std::vector{&joints.front()});
  std::vector<std::string> launches;
  for (const ScheduledLayer& entry : joined.layers) {
    if (!entry.at_load) launches.push_back(names_of(entry));
  }
  EXPECT_THAT(launches, ElementsAre("ab", "c"));
  EXPECT_EQ(std::ranges::count(joined.buffers, Dim(0), &Buffer::size), 1);
}

}  // namespace
}  // namespace swage::lower
