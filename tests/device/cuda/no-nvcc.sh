#!/bin/sh
echo '1..0 # SKIP configure found no working nvcc for the .cu tests'
