# Stands in for nvlink and fatbinary in CMake's device link for clang.
#
# CMake calls nvlink once for each architecture, and asks one of the calls for a
# file to register the code with. That call links all the architectures, and the
# file is the finished object. The other outputs only mark the steps as done.
set -eu

object= output=
for word; do
  shift
  if [ "$output" = next ]; then
    output=$word
    continue
  fi
  case $word in
  --register-link-binaries=*) object=${word#*=} ;;
  -o) output=next ;;
  -o=* | --embedded-fatbin=*) output=${word#*=} ;;
  -arch=*) ;;
  *) set -- "$@" "$word" ;;
  esac
done

if [ -n "$object" ]; then
  "$(dirname "$0")/../../../bin/kernproof-nvcc" -dlink "$@" -o "$object"
fi
touch "$output"
