#%Module
# For Environment Modules and Lmod: module use PREFIX/share/modulefiles
set prefix [file dirname [file dirname [file dirname [file dirname [file normalize $ModulesCurrentModulefile]]]]]

module-whatis "Sends each large GPU message over every useful route at once. Start a job with: plait run -- CMD"

prepend-path PATH $prefix/bin
prepend-path MANPATH $prefix/share/man
prepend-path LD_LIBRARY_PATH $prefix/lib
prepend-path PKG_CONFIG_PATH $prefix/lib/pkgconfig
prepend-path CMAKE_PREFIX_PATH $prefix
