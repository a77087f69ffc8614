#include <gmock/gmock.h>
#include <unistd.h>

#include "build/tuner.h"
#include "ir/text.h"
#include "lower/lower.h"

namespace swage {
namespace {

// A matmul whose result %p goes through `tail` to become %y.
lower::ScheduledLayer matmul_then(const Backend& backend, const std::string& tail) {
  Graph graph = parse_graph(
      "input %a: f32[8, 8]\ninput %b: f32[8, 8]\n%zero = constant f32[1, 1] [0]\n"
      "%p = matmul(%a, %b)\n" +
      tail + "\noutput y = %y");
  return lower::lower_graph(graph, backend.storage()).layers.back();
}

// Libraries made of the CPU's kernels, for layers that are more or less the one that is asked for.
class StagedLibraries final : public Libraries {
 public:
  bool preferred() const override { return is_preferred; }
  bool may_run(const lower::ScheduledLayer& /*entry*/) const override { return true; }
  std::string rivals(const Layer& /*layer*/) override {
    return is_preferred ? "preferred" : "some";
  }

  std::vector<Candidate> candidates(const lower::ScheduledLayer& /*entry*/) override {
    ++questions;
    return offers;
  }

  bool is_preferred = true;
  std::vector<Candidate> offers;
  int questions = 0;
};

class LibraryTuning : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  void offer(const std::string& name, const std::string& tail) {
    const Layer layer = matmul_then(*backend, tail).layer;
    libraries.offers.push_back(
        {.name = name,
         .realize = [ready = backend->candidates(layer)[0].realize()] { return ready; }});
  }

  Choice choose() {
    lower::Schedule schedule;
    schedule.layers = {matmul_then(*backend, "%y = max(%p, %zero)")};
    return tune(schedule, {*backend, compiler, device.get(), folder, {}, &libraries}).choices[0];
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("swage-contest-" + std::to_string(getpid()));
  std::unique_ptr<Backend> backend = make_cpu_backend();
  ModuleCompiler compiler{*backend, folder};
  std::shared_ptr<runtime::Device> device = runtime::open_device("cpu");
  StagedLibraries libraries;
};

TEST_F(LibraryTuning, DropsWhatIsWrongOrLosesNaN) {
  offer("library wrong", "%y = min(%p, %zero)");
  offer("library without NaN", "%positive = less(%zero, %p)\n%y = select(%positive, %p, %zero)");
  EXPECT_THAT(choose().tactic, ::testing::Not(::testing::StartsWith("library")));
  EXPECT_EQ(libraries.questions, 1);
}

TEST_F(LibraryTuning, RemembersAWinnerWithItsPayloadForTheSameRivalsOnly) {
  offer("library without NaN", "%positive = less(%zero, %p)\n%y = select(%positive, %p, %zero)");
  offer("library right", "%y = max(%zero, %p)");
  for (int build = 0; build < 2; ++build) {
    const Choice choice = choose();
    EXPECT_EQ(choice.tactic, "library right");
    EXPECT_EQ(choice.realization.payload, libraries.offers[1].realize().payload);
    EXPECT_EQ(libraries.questions, 1);
  }
  libraries.is_preferred = false;
  libraries.offers.clear();
  EXPECT_NE(choose().tactic, "library right");
}

}  // namespace
}  // namespace swage
