# For Doxygen: marks the comment that opens a header as the description of the file.
FNR == 1 {
    opening = sub(/^\/\/ /, "/// @file\n/// ")
    sub(/^\/\*$/, "/** @file")
}
!/^\/\// { opening = 0 }
opening && FNR > 1 { sub(/^\/\//, "///") }
{ print }
