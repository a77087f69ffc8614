#pragma once

// Where versions conflict, 8 behaves as 8.6 and 10 as 10.16. The names of both are always there.
#ifndef SWAGE_TENSORRT_VERSION
#define SWAGE_TENSORRT_VERSION 8
#endif

#if SWAGE_TENSORRT_VERSION == 8
#define NV_TENSORRT_MAJOR 8
#define NV_TENSORRT_MINOR 6
#define NV_TENSORRT_PATCH 1
#define NV_TENSORRT_VERSION 8601
#define SWAGE_TENSORRT_ABI v8
#elif SWAGE_TENSORRT_VERSION == 10
#define NV_TENSORRT_MAJOR 10
#define NV_TENSORRT_MINOR 16
#define NV_TENSORRT_PATCH 0
#define NV_TENSORRT_VERSION 101600
#define SWAGE_TENSORRT_ABI v10
#else
#error "SWAGE_TENSORRT_VERSION must be 8 or 10"
#endif

#define NV_TENSORRT_BUILD 0

static inline int getInferLibVersion() noexcept { return NV_TENSORRT_VERSION; }
