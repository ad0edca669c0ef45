// Parses an XML file and prints it into memory, so many times.
#include <tinyxml2.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
    if (argc != 3) {
        std::fputs("usage: tinyxml2 FILE ROUNDS\n", stderr);
        return 2;
    }
    for (long round = std::atol(argv[2]); round > 0; round--) {
        tinyxml2::XMLDocument document;
        tinyxml2::XMLPrinter printer;
        if (document.LoadFile(argv[1]) != tinyxml2::XML_SUCCESS) {
            std::fprintf(stderr, "%s\n", document.ErrorStr());
            return 1;
        }
        document.Print(&printer);
    }
}
