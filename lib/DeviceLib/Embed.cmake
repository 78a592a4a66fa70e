# cmake -DINPUT=FILE.bc -DOUTPUT=FILE.cpp -P Embed.cmake
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace kernproof {
alignas(8) static const char Bytes[] = \"${bytes}\";
std::string_view deviceLibraryBitcode() { return {Bytes, sizeof Bytes - 1}; }
}
")
