#!/bin/sh
echo '1..0 # SKIP configure found no C++17 compiler'
