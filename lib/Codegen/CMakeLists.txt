add_subdirectory(Memory)
