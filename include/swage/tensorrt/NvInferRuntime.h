#pragma once

#include "parts/plugin_registry.h"
#include "parts/runtime.h"
