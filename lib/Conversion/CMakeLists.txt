add_subdirectory(ToLLVM)
