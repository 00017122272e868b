#!/bin/sh
# Builds sum.c with the flags of one experiment and runs it.
build_directory=$(mktemp -d) || exit 126
trap 'rm -r "$build_directory"' EXIT
command -v gcc > /dev/null || exit 127

format_flag() {
    if [ "$2" = on ]; then echo "-f$1"; else echo "-fno-$1"; fi
}

gcc -w "-O$RULEOUT_O" \
    "$(format_flag associative-math "$RULEOUT_ASSOCIATIVE_MATH")" \
    "$(format_flag reciprocal-math "$RULEOUT_RECIPROCAL_MATH")" \
    "$(format_flag finite-math-only "$RULEOUT_FINITE_MATH_ONLY")" \
    "$(format_flag signed-zeros "$RULEOUT_SIGNED_ZEROS")" \
    "$(format_flag trapping-math "$RULEOUT_TRAPPING_MATH")" \
    "$(format_flag math-errno "$RULEOUT_MATH_ERRNO")" \
    "$(format_flag strict-aliasing "$RULEOUT_STRICT_ALIASING")" \
    "$(format_flag unroll-loops "$RULEOUT_UNROLL_LOOPS")" \
    "$(format_flag tree-vectorize "$RULEOUT_TREE_VECTORIZE")" \
    "$(format_flag omit-frame-pointer "$RULEOUT_OMIT_FRAME_POINTER")" \
    "$(format_flag wrapv "$RULEOUT_WRAPV")" \
    "$(dirname "$0")/sum.c" -o "$build_directory/sum" || exit 125
"$build_directory/sum"
