# A project outside Weft, which tests/package/install.sh builds on an installation.
cmake_minimum_required(VERSION 3.13)
project(outside C)

find_package(weft 0.1 REQUIRED COMPONENTS ${NEEDED} OPTIONAL_COMPONENTS mpi static)

function(add_program name source library)
    if(TARGET ${library})
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE ${library})
    endif()
endfunction()

add_program(sums ../../examples/vector_add.c weft::weft)
add_program(sums-static ../../examples/vector_add.c weft::weft_static)
add_program(heat ../../examples/heat_mpi.c weft::mpi)
add_program(heat-static ../../examples/heat_mpi.c weft::mpi_static)
