# Run as a script: writes OUTPUT, a C++ file that holds the text of each header in FOLDER.
file(GLOB headers RELATIVE ${FOLDER} ${FOLDER}/*.cuh)
foreach(header ${headers})
  file(READ ${FOLDER}/${header} text)
  string(APPEND entries "{\"${header}\", R\"swage(${text})swage\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cuda/jit/kernel_headers.h\"

std::span<const swage::cuda::KernelHeader> swage::cuda::kernel_headers() {
  static constexpr KernelHeader kHeaders[] = {\n${entries}};
  return kHeaders;
}
")
