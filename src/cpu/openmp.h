#pragma once

// As the OpenMP standard declares them. Each compiler keeps its own <omp.h>, so tools built on
// Clang would find none on a machine set up for GCC.
extern "C" {
int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_num_threads();
int omp_get_thread_num();
void omp_set_num_threads(int threads);
}
