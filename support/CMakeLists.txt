primjit_layer(support
  SOURCES cpp_text.cpp fork.cpp interrupt.cpp json.cpp posix.cpp process.cpp shared_library.cpp
          text.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
