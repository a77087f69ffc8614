#pragma once

#include <vector>

#include "build/backend.h"
#include "cuda/tactics/gpu.h"

namespace swage::cuda {

// Each gives its ways to run a layer, or none.

// Generated loops, for any layer. They include the plain candidate.
std::vector<Candidate> loop_candidates(const Layer& layer, const Gpu& gpu);

std::vector<Candidate> simt_gemm_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> depthwise_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> ampere_gemm_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> depthwise_band_candidates(const Layer& layer, const Gpu& gpu);

// These need wgmma, and all take joint layers.
std::vector<Candidate> hopper_pair_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> hopper_patch_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> hopper_self_attention_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> hopper_gemm_candidates(const Layer& layer, const Gpu& gpu);
std::vector<Candidate> hopper_persistent_candidates(const Layer& layer, const Gpu& gpu);

// They include the plain candidate.
std::vector<Candidate> attention_candidates(const Layer& layer, const Attention& attention,
                                            const Gpu& gpu);

std::vector<Candidate> hopper_attention_candidates(const Layer& layer, const Attention& attention,
                                                   const Gpu& gpu);

// The one way to run a layer whose anchor is standalone.
Candidate standalone_candidate(const Layer& layer, const Gpu& gpu);

}  // namespace swage::cuda
